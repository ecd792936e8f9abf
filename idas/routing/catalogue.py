"""Every routing method by name: what it reads, and how it is trained."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from idas.routing.kernel import MeaningKernel, SpeechKernel
from idas.routing.method import Lesson, Method
from idas.routing.ngrams import PhoneGrams, TextGrams
from idas.routing.phonetic.systems import GeneralSystem, MixtureSystem, TwoPassSystem
from idas.routing.relevance import TermRelevance


@dataclass(frozen=True)
class Recipe:
    kind: Any
    reads: Literal["text", "sound"]
    weight: float  # In the fusion, until cross-validation knows better.
    neural: bool = False  # It needs a pretrained model.
    options: dict[str, Any] = field(default_factory=dict)

    def fit(self, lesson: Lesson) -> Method:
        method: Method = self.kind.fit(lesson, **self.options)
        return method


def _relevance(**options: Any) -> Recipe:
    return Recipe(TermRelevance, "text", 2, options=options)


METHODS = {
    "meaning": Recipe(MeaningKernel, "text", 9, neural=True),
    "words": Recipe(TextGrams, "text", 2),
    "speech": Recipe(SpeechKernel, "sound", 2, neural=True),
    "phones": Recipe(PhoneGrams, "sound", 3),
    "relevance": _relevance(),
    "relevance-rc": _relevance(rule="RC"),
    "relevance-rc-max": _relevance(rule="RC max"),
    "relevance-c-limit": _relevance(rule="C with limit"),
    "relevance-r": _relevance(rule="R"),
    "relevance-unsplit": _relevance(splitter=None),
    "relevance-genetic": _relevance(splitter="genetic"),
    "relevance-vq": _relevance(splitter="vq"),
    "general": Recipe(GeneralSystem, "sound", 3),
    "per-route": Recipe(MixtureSystem, "sound", 3, options={"share": 1.0}),
    "mixture": Recipe(MixtureSystem, "sound", 3),
    "two-pass": Recipe(TwoPassSystem, "sound", 3),
}
_DEFAULT = "meaning", "words", "speech", "phones", "general"
_PAPERS = {"text": ("relevance",), "sound": ("general", "mixture", "two-pass")}


def _obstacle(name: str, recorded: bool, neural: bool) -> str:
    recipe = METHODS[name]
    if recipe.reads == "sound" and not recorded:
        return "needs a recording of every example"
    if not neural and (recipe.neural or (recipe.reads == "text" and recorded)):
        return "needs the neural profile"
    return ""


def choose(asked: Iterable[str], recorded: bool, neural: bool) -> list[str]:
    """The methods to try. `default` and `papers` stand for those that suit the examples."""
    groups = {
        "default": [name for name in _DEFAULT if not _obstacle(name, recorded, neural)],
        "papers": _PAPERS["sound" if recorded else "text"],
    }
    names = list(dict.fromkeys(name for one in asked for name in groups.get(one, [one])))
    for name in names:
        if name not in METHODS:
            raise ValueError(
                f"unknown method {name!r}: choose from {', '.join([*groups, *METHODS])}"
            )
        if obstacle := _obstacle(name, recorded, neural):
            raise ValueError(f"the method {name} {obstacle}")
    return names
