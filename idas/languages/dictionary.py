"""Reads a pronouncing dictionary: on each line a word, then its phones with spaces between."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from anyascii import anyascii

from idas.tables import lines
from lexicon.language import SECONDARY_STRESS, STRESS
from lexicon.pronunciation import transcription

FEWEST_WORDS, MOST_WORDS, MOST_PHONES = 200, 2_000_000, 100
_STRESS_DIGITS = {STRESS: "1", SECONDARY_STRESS: "2"}
_SPARE_LETTERS = 0x4E00  # Each phone needs one character, and these stand for the longer symbols.


@dataclass(frozen=True)
class Dictionary:
    readings: dict[str, list[list[str]]]  # By the word in plain capitals; stress is a last digit.
    phones: dict[str, str]  # The character of each symbol.

    def transcriptions(self, word: str) -> list[str]:
        return [transcription(own, self.phones) for own in self.readings.get(key(word), ())]

    def text(self) -> str:
        return "".join(
            f"{word.lower()}{f'({rank})' * (rank > 1)} {' '.join(symbols)}\n"
            for word, readings in self.readings.items()
            for rank, symbols in enumerate(readings, 1)
        )


def key(word: str) -> str:
    return anyascii(word).upper()


def _symbols(fields: list[str]) -> list[str]:
    """IPA's stress marks become digits on the phone that they come before."""
    symbols, stress = [], ""
    for field in fields:
        stress = next((digit for mark, digit in _STRESS_DIGITS.items() if mark in field), stress)
        if bare := re.sub(f"[{STRESS}{SECONDARY_STRESS}.]", "", field):
            symbols.append(bare + stress)
            stress = ""
    return symbols


def read_dictionary(path: Path, encoding: str = "utf-8-sig") -> Dictionary:
    """As CMUdict, Kaldi, the Montreal Forced Aligner and WikiPron write them."""
    readings = defaultdict[str, list[list[str]]](list)
    for line in lines(path, encoding):
        line = line.partition("#")[0].strip()
        word, *fields = re.split(
            r"\s*[\t,;]\s*" if re.match(r"[^\t,;]+[\t,;]", line) else r"\s+", line, maxsplit=1
        )
        word = key(re.sub(r"\(\d+\)$", "", word))
        # Some give probabilities before the phones.
        symbols = _symbols(re.sub(r"^(\d+\.\d+\s+)*", "", "".join(fields)).split())
        if re.fullmatch("[A-Z]+('[A-Z]+)*", word) and symbols and symbols not in readings[word]:
            readings[word].append(symbols)
        if len(readings) > MOST_WORDS:
            raise ValueError(f"{path}: the limit is {MOST_WORDS:,} words")
    if len(readings) < FEWEST_WORDS:
        raise ValueError(
            f"{path}: found {len(readings)} words with their phones, and needs {FEWEST_WORDS}"
        )
    used = {symbol for own in readings.values() for symbols in own for symbol in symbols}
    bare = sorted({re.sub("(?<=.)[012]$", "", symbol) for symbol in used})
    if len(bare) > MOST_PHONES:
        raise ValueError(
            f"{path}: found {len(bare):,} phones, and the limit is {MOST_PHONES}. Are a word's "
            "phones separated by spaces?"
        )
    spare = map(chr, count(_SPARE_LETTERS))
    phones = {s: s if len(s) == 1 and s.isalpha() else next(spare) for s in bare}
    return Dictionary(dict(readings), phones)
