"""Pronunciations for any name: from the dictionary, the rules or the letter-to-sound model."""

import gzip
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from lexicon.language import PAUSE, SECONDARY_STRESS, STRESS, Language
from lexicon.letter_to_sound import load_model
from lexicon.text import accented, fold, with_accent, words

MOST_VARIANTS = 6
_STRESS_MARKS = {"1": STRESS, "2": SECONDARY_STRESS}
_HAS_VOWEL = re.compile("[AEIOUY]")


@cache
def dictionary(language: Language) -> dict[str, str]:
    """The lines of the language's dictionary, whose second reading of `word` is `word(2)`."""
    if not language.dictionary:
        return {}
    text = gzip.decompress((language.folder / language.dictionary).read_bytes()).decode()
    return dict(line.split(" ", 1) for line in text.splitlines())


def known_words(language: Language) -> list[str]:
    """Real words of the language, in capitals, to pad a list with."""
    return [word.upper() for word in dictionary(language) or accented(language) if word.isalpha()]


def transcription(symbols: Iterable[str], table: Mapping[str, str]) -> str:
    """From a dictionary's symbols, which may end in a digit for stress."""
    return "".join(
        _STRESS_MARKS.get(s[1:][-1:], "") + (table.get(s) or table[s[:-1]]) for s in symbols
    )


def look_up(word: str, language: Language) -> list[str]:
    """The dictionary's transcriptions of a word."""
    entries, table = dictionary(language), language.dictionary_phones
    found: list[str] = []
    key = word = word.lower()
    while key in entries:
        found.append(transcription(entries[key].partition("#")[0].split(), table))
        key = f"{word}({len(found) + 1})"
    return found


def _rewrite(text: str, rules: Sequence[Sequence[str]], reading: int = 1) -> str:
    for rule in rules:
        text = re.sub(rule[0], rule[reading], text, flags=re.MULTILINE)
    return text


def _by_rule(unknown: Sequence[str], language: Language) -> list[list[str]]:
    # One pass of each rule over the whole list is many times faster than one for each word.
    text = "\n".join(with_accent(word, language).replace("'", "") for word in unknown)
    readings = [_rewrite(text, language.rules, reading) for reading in (1, -1)]
    readings += [_rewrite(text, rules) for rules in language.dialects for text in readings]
    return [list(variants) for variants in zip(*(r.split("\n") for r in readings), strict=True)]


def _guess(unknown: Sequence[str], language: Language) -> list[list[str]]:
    if not unknown:
        return []
    if language.rules:
        return _by_rule(unknown, language)
    return load_model(language.folder / language.letter_to_sound).predict(unknown)


def transcribe_words(vocabulary: Iterable[str], language: Language) -> dict[str, list[str]]:
    """Each word's transcriptions, with stress, the likeliest first. Words come from `words`."""
    found = {word: look_up(word, language) for word in vocabulary}
    letters = {word: fold(word, language) for word in found}
    unknown = [word for word in found if not found[word] and _HAS_VOWEL.search(letters[word])]
    found.update(zip(unknown, _guess(unknown, language), strict=True))
    for word, variants in found.items():
        variants[:] = filter(None, variants)
        if letters[word] in language.letters:
            variants += language.letters[letters[word]]
        elif not variants:
            variants.append(PAUSE.join(language.letters[letter][0] for letter in letters[word]))
    return {word: list(dict.fromkeys(variants)) for word, variants in found.items()}


def _combine(choices: Sequence[Sequence[str]]) -> list[str]:
    """The few combinations that stray least from each word's first reading, and the farthest."""
    if len(choices) == 1:
        return list(choices[0][:MOST_VARIANTS])
    best: list[tuple[int, tuple[str, ...]]] = [(0, ())]
    for variants in choices:
        grown = [(n + k, (*start, v)) for n, start in best for k, v in enumerate(variants)]
        best = sorted(grown, key=lambda item: item[0])[: MOST_VARIANTS - 1]
    # Dialect readings come last, and a speaker keeps to one dialect in every word.
    farthest = tuple(variants[-1] for variants in choices)
    return [PAUSE.join(parts) for parts in (*(parts for _, parts in best), farthest)]


def transcribe(names: Sequence[str], language: Language) -> list[list[str]]:
    """At least one transcription, with stress, for every name that is not blank."""
    spoken = [
        words(name, language) or words(unicodedata.name(name.strip()[0], "X"), language)
        for name in names
    ]
    table = transcribe_words({word for name in spoken for word in name}, language)
    return [list(dict.fromkeys(_combine([table[word] for word in name]))) for name in spoken]


def pronounce(names: Sequence[str], language: Language) -> list[list[str]]:
    """Every name's pronunciations in the recogniser's phones."""
    return [list(dict.fromkeys(map(language.plain, v))) for v in transcribe(names, language)]
