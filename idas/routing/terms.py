"""The words and letters of a request, as the methods that count them see it."""

import re
from functools import lru_cache
from itertools import pairwise

from anyascii import anyascii

_WORD = re.compile(rb"[a-z0-9]{1,40}(?:'[a-z]{1,4})?|[$%]")


def words(text: str) -> list[bytes]:
    """In ASCII, without capitals or punctuation, in which typists and recognisers differ."""
    return _WORD.findall(anyascii(text).lower().encode())


def word_grams(said: list[bytes]) -> list[bytes]:
    return said + [b" ".join(pair) for pair in pairwise(said)]


@lru_cache(20_000)
def letter_grams(word: bytes) -> list[bytes]:
    """Each starts with #, so that none is taken for a word."""
    padded = b" %b " % word
    return [b"#" + padded[at : at + n] for n in range(2, 6) for at in range(len(padded) + 1 - n)]
