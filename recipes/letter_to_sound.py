"""Train the English letter-to-sound model on CMUdict: `python -m recipes.letter_to_sound`.

One word in fifty is kept out, and `benchmarks/pronunciation.py` measures on those.
"""

import re
import zlib

from lexicon.language import Language, load_language
from lexicon.pronunciation import dictionary, look_up
from lexicon.training import train_letter_to_sound


def is_held_out(word: str) -> bool:
    return zlib.crc32(word.encode()) % 50 == 0


def plain_words(language: Language) -> list[str]:
    return [word.upper() for word in dictionary(language) if re.fullmatch("[a-z']{2,}", word)]


if __name__ == "__main__":
    english = load_language("en")
    train_letter_to_sound(
        {word: look_up(word, english)[0] for word in plain_words(english) if not is_held_out(word)},
        english.folder / english.letter_to_sound,
    )
