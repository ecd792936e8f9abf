"""A list as strings of letters, and the letter language model that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lexicon.language import Language
from lexicon.text import fold, words
from lexicon.trie import Scores, Symbols

_BACK_OFF = 20.0  # Counts at which a history is trusted as much as the shorter one.


def letters_of(name: str, language: Language) -> str:
    """What a caller would spell: no accents, spaces or signs."""
    letters = "".join(filter(str.isalpha, fold(name, language)))
    return letters or fold("".join(words(name, language)), language).replace(" ", "")


def numbered(letters: str, language: Language) -> Symbols:
    """Each letter's place in the alphabet."""
    numbers = {ord(letter): number for number, letter in enumerate(language.letters)}
    return np.frombuffer(letters.translate(numbers).encode("latin-1"), np.uint8)


def as_text(letters: Symbols, language: Language) -> str:
    alphabet = list(language.letters)
    return "".join(alphabet[letter] for letter in letters)


class SpelledNames:
    def __init__(self, names: Sequence[str], language: Language) -> None:
        texts = [letters_of(name, language) for name in names]
        texts = [text if text.isalpha() else "" for text in texts]
        self.names, self.size = names, len(language.letters)
        self.letters = numbered("".join(texts), language)
        self.offsets = np.cumsum([0, *map(len, texts)])

    def __getitem__(self, number: int) -> Symbols:
        return self.letters[self.offsets[number] : self.offsets[number + 1]]

    @cached_property
    def _log_models(self) -> list[NDArray[np.float64]]:
        """Unigrams, bigrams and trigrams. The symbol after the alphabet is a name's edge."""
        text = np.insert(self.letters.astype(np.int64), np.repeat(self.offsets, 2), self.size)
        inside = (text[1:-1] < self.size) | (text[2:] < self.size)
        shape = (self.size + 1,) * 3
        keys = np.ravel_multi_index((text[:-2], text[1:-1], text[2:]), shape)[inside]
        trigrams = np.bincount(keys, minlength=np.prod(shape)).reshape(shape)
        models = [np.full(self.size + 1, 1 / (self.size + 1))]
        for counts in (trigrams.sum(axis=(0, 1)), trigrams.sum(axis=0), trigrams):
            total = counts.sum(axis=-1, keepdims=True)
            models.append((counts + _BACK_OFF * models[-1]) / (total + _BACK_OFF))
        return [np.log(model) for model in models[1:]]

    @property
    def bigrams(self) -> NDArray[np.float64]:
        """(previous, next) log-probabilities."""
        return self._log_models[1]

    def log_probability(self, letters: Symbols) -> float:
        """How likely a name that is not listed is to be spelled so."""
        text = np.r_[self.size, self.size, letters, self.size]
        return float(self._log_models[2][text[:-2], text[1:-1], text[2:]].sum())

    def weighted(self, log_priors: Scores) -> "SpelledList":
        return SpelledList(self, log_priors)


@dataclass(frozen=True)
class SpelledList:
    names: SpelledNames
    log_priors: Scores
