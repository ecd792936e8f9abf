"""Trains a router: every method is cross-validated, then those that help are fitted and fused."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from acoustic.audio import Matrix
from acoustic.mixtures import Indices
from idas.progress import progress
from idas.routing.catalogue import METHODS, choose
from idas.routing.examples import (
    MOST_EXAMPLES,
    MOST_RECORDINGS,
    MOST_ROUTES,
    Example,
    spoken_name,
    tidied,
    warn,
)
from idas.routing.fusion import Fusion, Plan, Scores, fit_fusion, fit_plan
from idas.routing.languages import encoder_for, language_of
from idas.routing.method import NO_GARBAGE, Lesson, Request
from idas.routing.model import FORMAT, Description, Model
from idas.routing.router import Router
from idas.routing.senses import Senses, sound_of, typed
from idas.threads import cores

FOLDS = 5
_ENOUGH_HELD_OUT = 1900  # For a few weights. More folds would only take longer.
_NEVER = -1
_WORTH_TRANSCRIBING = 0.9  # A transcript doubles the work, so it must cut the loss to this share.
_DETECTED_FROM = 8  # Recordings.
log = logging.getLogger(__name__)


def deal(labels: Indices, garbage: int) -> Indices:
    """The fold in which each example is held out, if in any. A route keeps one in every fold."""
    order = np.random.default_rng(0).permutation(len(labels))
    turns = np.empty(len(labels), np.int64)
    turns[order[np.argsort(labels[order], kind="stable")]] = np.arange(len(labels))
    used = min(FOLDS, -(-_ENOUGH_HELD_OUT * FOLDS // len(labels)))
    folds = turns % FOLDS
    if garbage != NO_GARBAGE:  # These are few, and they set the threshold, so all are held out.
        used = max(2, used)
        folds[labels == garbage] = turns[labels == garbage] % used
    return np.where((folds < used) & (np.bincount(labels)[labels] > 1), folds, _NEVER)


def cross_validate(lesson: Lesson, folds: Indices, names: Sequence[str]) -> dict[str, Matrix]:
    """Each method's scores for the examples that are held out, in their order."""
    scores = {name: np.zeros((len(folds), lesson.routes), np.float32) for name in names}
    steps = [(name, fold) for fold in np.unique(folds[folds != _NEVER]) for name in names]
    for name, fold in progress(steps, "Cross-validating", len(steps)):
        method = METHODS[name].fit(lesson.only(folds != fold))
        scores[name][folds == fold] = method.scores(lesson.only(folds == fold).requests)
    return {name: own[folds != _NEVER] for name, own in scores.items()}


def _plans(scores: Scores, labels: Indices, garbage: int) -> tuple[Plan | None, Plan]:
    """For text and for speech."""

    def fused(names: Iterable[str]) -> tuple[Fusion, float]:
        return fit_fusion(scores, labels, garbage, {name: METHODS[name].weight for name in names})

    texts, sounds = ([n for n in scores if METHODS[n].reads == own] for own in ("text", "sound"))
    for_text = Plan(fused(texts)[0]) if texts else None
    if for_text and (light := [name for name in texts if not METHODS[name].neural]):
        for_text = fit_plan(for_text.full, fused(light)[0], scores, labels, garbage)
    if for_text and not sounds:
        return for_text, for_text
    (untranscribed, loss), (both, lower) = fused(sounds), fused(scores)
    if lower > _WORTH_TRANSCRIBING * loss:
        return for_text, Plan(untranscribed)
    return for_text, fit_plan(both, untranscribed, scores, labels, garbage)


def _accuracies(scores: Scores, labels: Indices, garbage: int, fusion: Fusion) -> dict[str, float]:
    answers = {name: own.argmax(axis=1) for name, own in scores.items()}
    answers["fused"] = fusion.answers(scores, garbage)
    return {name: float(np.mean(own == labels)) for name, own in answers.items() if len(labels)}


def _check(examples: Sequence[Example], garbage: str) -> None:
    labels = Counter(example.route for example in examples)
    if garbage and garbage not in labels:
        raise ValueError(f"no example has the garbage label {garbage!r}")
    if len(labels) < 2:
        raise ValueError(f"routing needs examples of two labels at least, not {len(labels)}")
    recordings = sum(example.path is not None for example in examples)
    for count, most, what in (
        (len(labels), MOST_ROUTES, "routes"),
        (len(examples), MOST_EXAMPLES, "examples"),
        (recordings, MOST_RECORDINGS, "recordings"),
    ):
        if count > most:
            raise ValueError(f"there are {count:,} {what}, and the limit is {most:,}")
    for example in examples:
        if example.path and not example.path.is_file():
            raise ValueError(f"{example.place or 'an example'}: {example.path}: no such file")


def _language(examples: Sequence[Example], profile: str, whisper: Path | None) -> str:
    if texts := [example.text for example in examples if not example.path]:
        return language_of(texts)
    if profile == "classic":
        raise ValueError("give --language: the classic profile cannot tell it from recordings")
    senses, sample = (
        Senses("", profile, None, whisper),
        examples[:: -(-len(examples) // _DETECTED_FROM)],
    )
    heard = [one for example in sample if example.path and (one := senses.hear(example.path))]
    if not heard:
        raise ValueError("the recordings hold no speech")
    return senses.spoken_language(heard)


def _perceive(
    examples: Sequence[Example], senses: Senses, reads: set[str], jobs: int
) -> list[tuple[Request, str]]:
    def one(example: Example) -> Request | None:
        if not example.path or (example.text and "sound" not in reads):
            return typed(example.text)
        if (heard := senses.hear(example.path)) is None:
            return None
        text = (example.text or senses.transcribe(heard)) if "text" in reads else ""
        # Only a decision's snippets need the samples.
        sound = replace(sound_of(heard), samples=np.zeros(0)) if "sound" in reads else None
        return Request(text, sound=sound)

    requests = [one(examples[0])]  # Alone, so that the models are loaded once.
    with ThreadPoolExecutor(jobs) as pool:
        requests += progress(pool.map(one, examples[1:]), "Listening", len(examples) - 1)
    pairs = list(zip(requests, examples, strict=True))
    warn("Left out, since they hold no speech", [e.shown for r, e in pairs if r is None])
    return [(request, example.route) for request, example in pairs if request]


def _names(routes: Iterable[str]) -> list[tuple[Request, str]]:
    """A caller may well say the name of the route itself."""
    spoken = ((spoken_name(route), route) for route in routes)
    return [(Request(text), route) for text, route in spoken if re.search(r"[^\W\d]{3}", text)]


def train(
    examples: Sequence[Example],
    language: str | None = None,
    garbage: str | None = None,
    methods: Iterable[str] = ("default",),
    profile: str = "neural",
    whisper: Path | None = None,
    jobs: int | None = None,
) -> Router:
    """`garbage` is the label of requests that fit no route. The language is detected if not given.

    If every example has a recording, methods may read the sounds too. Otherwise recordings are
    transcribed.
    """
    examples, jobs = tidied(examples), jobs or cores()
    spellings = {example.route.casefold(): example.route for example in examples}
    garbage = spellings.get(garbage.casefold(), garbage) if garbage else ""
    _check(examples, garbage)
    names = choose(methods, all(example.path for example in examples), profile == "neural")
    reads: set[str] = {METHODS[name].reads for name in names}
    language = language or _language(examples, profile, whisper)
    encoder = encoder_for(language) if "meaning" in names else None
    profile = profile if "sound" in reads else "neural"  # Speech is then transcribed.
    senses = Senses(language, profile, encoder, whisper)
    log.info("Learning from %s examples in %s", f"{len(examples):,}", language or "any language")

    pairs = _perceive(examples, senses, reads, jobs)
    _check([Example(route=route) for _, route in pairs], garbage)
    counts = dict(sorted(Counter(route for _, route in pairs).items()))
    warn("One example is too few to check a route on", [r for r in counts if counts[r] == 1])
    numbers, given = {route: n for n, route in enumerate(counts)}, len(pairs)
    pairs += _names(route for route in counts if route != garbage) if "sound" not in reads else []
    requests = senses.read([request for request, _ in pairs], jobs)
    labels = np.array([numbers[route] for _, route in pairs])
    lesson = Lesson(requests, labels, numbers.get(garbage, NO_GARBAGE))

    folds = np.r_[deal(labels[:given], lesson.garbage), np.full(len(pairs) - given, _NEVER)]
    scores, truth = cross_validate(lesson, folds, names), labels[folds != _NEVER]
    for_text, for_speech = _plans(scores, truth, lesson.garbage)
    used = for_speech.methods | (for_text.methods if for_text else set())
    kept = [name for name in names if name in used | {"words", "phones"}]  # Those give clues.
    fitted = {name: METHODS[name].fit(lesson) for name in progress(kept, "Fitting", len(kept))}
    description = Description(
        FORMAT,
        language,
        profile,
        counts,
        garbage,
        encoder if "meaning" in kept else None,
        senses.phone_recogniser if "sound" in reads else "",
        for_text,
        for_speech,
        len(truth),
        _accuracies(scores, truth, lesson.garbage, for_speech.full),
    )
    return Router(Model(description, fitted), whisper)
