"""Makes up a realistic directory of any size from lists of names."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from idas.cache import replacing
from idas.directory.names import customs
from idas.recognition.lists import read_names
from lexicon.language import load_language

HEADER = (
    "city",
    "surname",
    "second_surname",
    "first_name",
    "company",
    "street",
    "phone",
    "unlisted",
)
_CHUNK = 100_000
_COMPANIES, _UNLISTED, _LOCAL = 0.03, 0.02, 0.4  # Shares of the listings.
_FAMILY = 0.4  # The chance that a listing is a relative of the one before.
_LOCAL_SURNAMES = 30


class _Pool:
    def __init__(self, names: Sequence[str] | Mapping[str, float]) -> None:
        self.names = np.array(list(names), object)
        # A list without counts is taken to be in order of frequency, under Zipf's law.
        weights = (
            list(names.values())
            if isinstance(names, Mapping)
            else 1 / np.arange(10, len(names) + 10)
        )
        self._cumulative = np.cumsum(weights) / np.sum(weights)

    def at(self, shares: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.minimum(np.searchsorted(self._cumulative, shares), len(self.names) - 1)

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.object_]:
        return self.names[self.at(rng.random(count))]


def generate(folder: Path, size: int, language: str, seed: int = 0) -> Iterator[tuple[str, ...]]:
    """Rows under `HEADER`, from cities, surnames, first_names and companies.csv in `folder`.

    Each town has surnames that are common only there, and relatives share a town.
    """
    kinds = "cities", "surnames", "first_names", "companies"
    cities, surnames, first_names, companies = (
        _Pool(read_names(folder / f"{k}.csv")) for k in kinds
    )
    rng, two = np.random.default_rng(seed), customs(load_language(language)).surnames > 1
    local = surnames.at(rng.random((len(cities.names), _LOCAL_SURNAMES)))
    roads = [f"Calle {n.title()}" if two else f"{n.title()} Street" for n in surnames.names[:500]]
    for start in range(0, size, _CHUNK):
        count = min(_CHUNK, size - start)
        head = np.maximum.accumulate(np.arange(count) * (rng.random(count) > _FAMILY))
        town = cities.at(rng.random(count))
        typical = surnames.names[local[town, rng.integers(_LOCAL_SURNAMES, size=count)]]
        family = np.where(rng.random(count) < _LOCAL, typical, surnames.draw(count, rng))
        person = rng.random(count) > _COMPANIES
        places = zip(
            rng.integers(len(roads), size=count).tolist(),
            rng.integers(1, 200, count).tolist(),
            strict=True,
        )
        yield from zip(
            cities.names[town[head]],
            np.where(person, family[head], ""),
            np.where(person & two, surnames.draw(count, rng), ""),
            np.where(person, first_names.draw(count, rng), ""),
            np.where(person, "", companies.draw(count, rng)),
            (f"{roads[road]} {n}" if two else f"{n} {roads[road]}" for road, n in places),
            (f"9{n:08}" if two else f"555{n:07}" for n in range(start, start + count)),
            np.where(rng.random(count) < _UNLISTED, "yes", "").tolist(),
            strict=True,
        )


def write_generated(out: Path, folder: Path, size: int, language: str, seed: int = 0) -> None:
    with replacing(out) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        csv.writer(text).writerows(chain([HEADER], generate(folder, size, language, seed)))
