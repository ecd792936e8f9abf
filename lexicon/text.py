"""Name normalisation: keys for matching, words for pronouncing, and the properly written form."""

import gzip
import re
import unicodedata
from functools import cache

from anyascii import anyascii
from unicode_rbnf import RbnfEngine

from lexicon.language import Language
from lexicon.phrases import load_phrases

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_APOSTROPHES = re.compile(r"['`*]")  # A Catalan middle dot is transliterated as an asterisk.
_TOKENS = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*|\d+|[&+@]")
_LONGEST_NUMBER = 6  # Longer runs of digits, and those with a leading zero, are read one by one.


def _latin_capitals(text: str, kept: str) -> str:
    if text.isascii():
        return text.upper()
    capitals = unicodedata.normalize("NFC", text).upper()
    return _NOT_ASCII.sub(lambda m: m[0] if m[0] in kept else anyascii(m[0]).upper(), capitals)


def fold(name: str, language: Language) -> str:
    """The key under which spellings match: capitals, with no accents or punctuation."""
    if name.isascii() and name.isalpha():
        return name.upper()
    text = _APOSTROPHES.sub("", _latin_capitals(name, language.own_letters))
    return " ".join(_TOKENS.findall(text)) or name.strip()


@cache
def _number_reader(code: str) -> RbnfEngine | None:
    return RbnfEngine.for_language(code) if code in RbnfEngine.get_supported_languages() else None


def _number(digits: str, language: Language) -> str:
    if not (reader := _number_reader(language.code.partition("_")[0])):
        return " ".join(load_phrases(language).digits[int(digit)][0] for digit in digits)
    whole = len(digits) <= _LONGEST_NUMBER and not digits.startswith("0")
    parts = [digits] if whole else list(digits)
    return " ".join(reader.format_number(int(part)).text for part in parts).replace("\xad", "")


@cache
def accented(language: Language) -> dict[str, str]:
    if not language.accents:
        return {}
    lines = gzip.decompress((language.folder / language.accents).read_bytes()).decode().split()
    return dict(zip(lines[::2], lines[1::2], strict=True))


def words(text: str, language: Language) -> list[str]:
    """What a caller would say for `text`, in capitals, with numbers and signs written out."""
    if text.isascii() and text.isalpha() and text.upper() not in language.abbreviations:
        return [text.upper()]
    for short, full in language.abbreviations.items():
        if not short.isascii():
            text = text.replace(short, full)
    capitals = _latin_capitals(text, language.own_letters + language.accented_letters)
    spoken: list[str] = []
    for token in _TOKENS.findall(capitals.replace("L*L", "L")):
        if token.isdigit():
            spoken += words(_number(token, language), language)
        elif full := language.symbols.get(token) or language.abbreviations.get(token, ""):
            spoken.append(full.upper())
        else:
            spoken.append(token)
    return spoken


def with_accent(word: str, language: Language) -> str:
    """A word in capitals, with the accent that lists usually leave out."""
    return accented(language).get(word, word)


def written(name: str, language: Language) -> str:
    """The name as a text would have it: MARTINEZ DE LEON becomes Martínez de León."""
    if name not in (name.upper(), name.lower()):
        return name
    parts = [with_accent(word, language).title() for word in name.upper().split()]
    parts[1:] = [p.lower() if p.lower() in language.lower_case_words else p for p in parts[1:]]
    text = re.sub(r"\bMc(\w)", lambda m: "Mc" + m[1].upper(), " ".join(parts))
    return re.sub(r"'S\b", "'s", text)
