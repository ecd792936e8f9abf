"""Make a language's filler words from wordfreq: `python -m recipes.switchboard_words`."""

import gzip
from math import log

from wordfreq import top_n_list, word_frequency

from lexicon.language import load_language
from lexicon.text import fold

WORDS = 12_000
CREDIT = "# Key, word, log probability. From wordfreq, by Robyn Speer; CC BY-SA 4.0."

if __name__ == "__main__":
    for language in map(load_language, ("en", "es")):
        lines: dict[str, str] = {}
        for word in top_n_list(language.code, WORDS):
            if word.replace("'", "").isalpha() and (key := fold(word, language)).isalpha():
                prior = log(word_frequency(word, language.code))
                lines.setdefault(key, f"{key}\t{word}\t{prior:.1f}")
        text = "\n".join([CREDIT, *lines.values()]) + "\n"
        (language.folder / "grammar_words.txt.gz").write_bytes(
            gzip.compress(text.encode(), mtime=0)
        )
