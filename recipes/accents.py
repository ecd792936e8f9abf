"""Rebuild the table of Spanish accents from wordfreq: `python -m recipes.accents`."""

import gzip

import wordfreq

from lexicon.language import load_language
from lexicon.text import fold


def main() -> None:
    spanish = load_language("es")
    frequencies = wordfreq.get_frequency_dict("es", "large")
    allowed = set(spanish.letters) | set("ÁÉÍÓÚÜ")
    best: dict[str, tuple[float, str]] = {}
    for word, frequency in frequencies.items():
        capitals = word.upper()
        if len(word) > 1 and set(capitals) <= allowed and frequency > 3e-8:
            key = fold(capitals, spanish)
            # The web drops accents far more often than it adds wrong ones.
            weighted = frequency * (3 if capitals != key else 1)
            best[key] = max(best.get(key, (0, "")), (weighted, capitals))
    lines = sorted(f"{key} {word}\n" for key, (_, word) in best.items() if key != word)
    (spanish.folder / spanish.accents).write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    main()
