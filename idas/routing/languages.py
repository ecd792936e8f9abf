"""What routing knows of each language, from `routing.toml`, and which one some texts are in."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache

import msgspec

from idas.routing.encoder.store import EncoderChoice
from idas.routing.terms import words
from lexicon.folders import folders
from lexicon.language import load_language

_LEAST_COMMON = 0.08  # Of all the words, in running text of a language.
_MOST_FOREIGN = 0.15  # Of the common words that are found.


class RoutingData(msgspec.Struct, frozen=True):
    common: str = ""
    encoder: EncoderChoice | None = None
    answers: dict[str, list[str]] = {}


def available() -> list[str]:
    return [code for code, folder in folders().items() if (folder / "routing.toml").exists()]


@cache
def routing_data(code: str) -> RoutingData:
    path = load_language(code).folder / "routing.toml"
    stored = tomllib.loads(path.read_text("utf-8")) if path.exists() else {}
    return msgspec.convert(stored, RoutingData)


def encoder_for(code: str) -> EncoderChoice:
    """The language's own, or else a multilingual one."""
    if code and (own := routing_data(code).encoder):
        return own
    encoders = (routing_data(other).encoder for other in available())
    return next(encoder for encoder in encoders if encoder and encoder.multilingual)


def language_of(texts: Sequence[str]) -> str:
    """Blank if they are in several languages, or in none that is known."""
    seen = Counter(word for text in texts for word in words(text))
    hits = {code: sum(seen[w] for w in words(routing_data(code).common)) for code in available()}
    best = max(hits, key=hits.__getitem__)
    least = max(_LEAST_COMMON * seen.total(), (1 - _MOST_FOREIGN) * sum(hits.values()), 1)
    return best if hits[best] >= least else ""
