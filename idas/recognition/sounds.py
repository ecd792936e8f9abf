"""Every pronunciation of a list of texts, with their trie, kept in the user's cache."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from idas.cache import cache_folder, digest, keep_newest
from idas.recognition.arrays import load_arrays, save_arrays
from lexicon.language import Language
from lexicon.pronunciation import pronounce
from lexicon.trie import Indices, Symbols, Trie

_WORTH_CACHING = 2000  # Texts.
_CACHED_LISTS = 40
_SEPARATOR = b"\xff"  # Never part of UTF-8.


@dataclass(frozen=True)
class Sounds:
    texts: Symbols  # As UTF-8.
    phones: Symbols  # End to end, with a silence, which is 0, between words.
    offsets: Indices
    forms: Indices  # The text that each pronunciation reads.
    trie: Trie  # Of the pronunciations without their silences.

    @classmethod
    def of(
        cls,
        texts: list[str],
        language: Language,
        earlier: "Sounds | None" = None,
        given: Mapping[str, list[str]] | None = None,
    ) -> "Sounds":
        """Only the texts that `earlier` lacks, and whose phones are not `given`, are pronounced."""
        encoded = [text.encode(errors="replace") for text in texts]
        joined = _SEPARATOR.join(encoded)
        if earlier and earlier.texts.tobytes() == joined:
            return earlier
        known = earlier.readings() if earlier else {}
        for text, variants in (given or {}).items():
            known[text.encode()] = [language.encode(variant).tobytes() for variant in variants]
        new = {code: text for code, text in zip(encoded, texts, strict=True) if code not in known}
        for code, variants in zip(new, pronounce(list(new.values()), language), strict=True):
            known[code] = [language.encode(variant).tobytes() for variant in variants]
        flat = [variant for code in encoded for variant in known[code]]
        phones, offsets = np.frombuffer(b"".join(flat), np.uint8), np.cumsum([0, *map(len, flat)])
        trie = Trie.build(phones[phones > 0], np.diff(np.r_[0, np.cumsum(phones > 0)][offsets]))
        forms = np.repeat(np.arange(len(texts)), [len(known[code]) for code in encoded])
        return cls(np.frombuffer(joined, np.uint8), phones, offsets, forms, trie)

    def readings(self) -> dict[bytes, list[bytes]]:
        phones, offsets = self.phones.tobytes(), self.offsets.tolist()
        flat = list(map(phones.__getitem__, map(slice, offsets, offsets[1:])))
        firsts = np.r_[0, np.cumsum(np.bincount(self.forms))].tolist()
        variants = map(flat.__getitem__, map(slice, firsts, firsts[1:]))
        return dict(zip(self.texts.tobytes().split(_SEPARATOR), variants, strict=True))

    def __getitem__(self, number: int) -> Symbols:
        return self.phones[self.offsets[number] : self.offsets[number + 1]]


@cache
def _lexicon_version(language: Language) -> str:
    files = [*language.folder.iterdir(), *language.folder.parents[1].glob("*.py"), Path(__file__)]
    return digest(
        [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files)]
    )


def cached_sounds(texts: list[str], language: Language, slot: str) -> Sounds:
    if len(texts) < _WORTH_CACHING:
        return Sounds.of(texts, language)
    path = cache_folder("vocabularies") / f"{digest(_lexicon_version(language), slot or texts)}.npz"
    earlier = None
    with suppress(Exception):  # numpy and zipfile raise nearly anything for a damaged file.
        earlier = load_arrays(Sounds, path)
    sounds = Sounds.of(texts, language, earlier)
    if sounds is not earlier:
        with suppress(OSError):  # The disk may be full.
            save_arrays(sounds, path)
            keep_newest(path.parent, _CACHED_LISTS)
    return sounds
