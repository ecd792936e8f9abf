"""The Spanish rules against Wiktionary, and the English letter-to-sound model on unseen words."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from idas.tables import read_table
from lexicon.language import load_language
from lexicon.letter_to_sound import load_model
from lexicon.pronunciation import look_up, pronounce
from recipes.letter_to_sound import is_held_out, plain_words

# Wiktionary is narrower than our phones: it shows allophones, and keeps LL apart from Y.
_BROAD = [
    ("t͡ʃ", "ʧ"),
    ("ɟ͡ʝ|ʎ", "ʝ"),
    ("w̝", "w"),
    ("[ŋɱ]", "n"),
    ("[̞̯̪̟ʲ ]", ""),
    ("β", "b"),
    ("ð", "d"),
    ("ɣ", "ɡ"),
    ("z", "s"),
    ("ɡ(?=[^aeioujwɾl]|$)", "k"),
    ("b(?=[^aeioujwɾl]|$)", "p"),
    ("d(?=[^aeioujwɾ]|$)", "t"),
]


def spanish_agreement(data: Path) -> float:
    """The share of words for which one of our readings is one of Wiktionary's."""
    language, theirs = load_language("es"), defaultdict(set)

    def broad(ipa: str) -> str:
        for pattern, result in _BROAD:
            ipa = re.sub(pattern, result, ipa)
        return re.sub(r"(.)\1", r"\1", re.sub("[mɲ](?=[^aeiou])", "n", language.plain(ipa)))

    for _, row in read_table(data / "names" / "es" / "pronunciations.csv", ("word", "ipa")):
        theirs[row["word"]].add(broad(row["ipa"]))
    pairs = zip(theirs.values(), pronounce(list(theirs), language), strict=True)
    return float(np.mean([bool(known & set(map(broad, ours))) for known, ours in pairs]))


def english_agreement() -> float:
    """The share of held-out words whose first reading is in the dictionary, stress aside."""
    language = load_language("en")
    words = list(filter(is_held_out, plain_words(language)))
    guesses = load_model(language.folder / language.letter_to_sound).predict(words)
    return float(
        np.mean(
            [
                language.plain(g[0]) in map(language.plain, look_up(w, language))
                for w, g in zip(words, guesses, strict=True)
            ]
        )
    )


if __name__ == "__main__":
    from benchmarks.common import options

    print(f"Spanish: {spanish_agreement(options(__doc__).data):.1%}")
    print(f"English: {english_agreement():.1%}")
