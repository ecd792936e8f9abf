"""Call routing on the public corpora: accuracy, the papers' comparisons, and speed.

The parts are accuracy, few, spoken, relevance, phonetic and speed. `spoken` and `speed` use models
that `accuracy` saves, and `speed` should have the machine to itself.
"""

import os
import resource
import subprocess
import sys
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from acoustic.audio import RATE
from benchmarks.common import options, print_table
from idas.evaluation.figures import share
from idas.evaluation.routing import Evaluation
from idas.routing.catalogue import METHODS
from idas.routing.examples import Example, read_examples, tidied
from idas.routing.method import NO_GARBAGE, Lesson, Request
from idas.routing.phonetic.systems import GeneralSystem
from idas.routing.router import Router
from idas.routing.senses import Senses, sound_of
from idas.routing.training import train
from idas.voice.speech import Speech
from idas.voice.units import UnitVoice
from idas.voice.voice import Voice
from lexicon.language import load_language

TEXTS = "banking77", "clinc150", "massive_es-ES", "minds14_en-US", "minds14_es-ES"
SPOKEN, GARBAGE, FEW = "coffee-orders", "oos", 10


@cache
def corpus(data: Path, name: str, part: str) -> list[Example]:
    file = f"{part}/manifest.csv" if name == SPOKEN else f"{part}.csv"
    return read_examples([data / "routing" / name / file])


def peer(examples: Sequence[Example]) -> Any:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(make_union(words, letters), LinearSVC(tol=0.01, random_state=0))
    return model.fit([e.text for e in examples], [e.route for e in examples])


def scored(router: Router, test: Sequence[Example]) -> str:
    if test[0].path:
        decisions = [router.route(example.path) for example in test if example.path]
    else:
        decisions = router.route_all([example.text for example in test], os.cpu_count() or 1)
    evaluation = Evaluation(router, test, decisions)
    outside = evaluation.hits(False)
    return share(evaluation.hits(True)) + f"; refuses {share(outside)}" * bool(outside)


def trained(examples: Sequence[Example], **settings: Any) -> Router:
    garbage = GARBAGE if any(example.route == GARBAGE for example in examples) else None
    return train(examples, garbage=garbage, **settings)


def compared(chosen: Namespace, choose: Callable[[list[Example]], list[Example]]) -> None:
    def row(name: str) -> list[str]:
        examples, test = (
            choose(corpus(chosen.data, name, "train")),
            corpus(chosen.data, name, "test"),
        )
        if name == SPOKEN:
            other = f"papers: {scored(trained(examples, methods=['papers']), test)}"
        else:
            inside = [example for example in test if example.route != GARBAGE]
            answers = peer(examples).predict([example.text for example in inside])
            other = share(answers == [example.route for example in inside])
        router = trained(examples)
        if choose is list:
            router.save(chosen.work / name)
        return [name, scored(router, test), other]

    print_table(["Set", "Default", "TF-IDF and an SVM"], map(row, (*TEXTS, SPOKEN)))


def accuracy(chosen: Namespace) -> None:
    compared(chosen, list)


def few(chosen: Namespace) -> None:
    def drawn(examples: list[Example]) -> list[Example]:
        by_route = defaultdict(list)
        for number in np.random.default_rng(0).permutation(len(examples)):
            by_route[examples[number].route].append(examples[number])
        return [example for own in by_route.values() for example in own[:FEW]]

    compared(chosen, drawn)


def spoken(chosen: Namespace) -> None:
    """A router trained on text, on test sentences in the built-in synthetic voice."""
    rows = []
    for name in TEXTS[-2:]:
        router, test = Router(chosen.work / name), corpus(chosen.data, name, "test")[::4]
        language = load_language(router.description.language)
        voice = Voice(language, UnitVoice(language))
        speech = (np.pad(voice.render(Speech.of(example.text)), RATE // 4) for example in test)
        heard = Evaluation(router, test, [router.route((samples, RATE)) for samples in speech])
        rows.append([name, len(test), scored(router, test), share(heard.hits(True))])
    print_table(["Set", "Requests", "Typed", "Spoken"], rows)


def lessons(data: Path, name: str, perceive: Callable[[Example], Request]) -> list[Lesson]:
    parts = tidied(corpus(data, name, "train")), corpus(data, name, "test")
    numbers = {route: n for n, route in enumerate(sorted({e.route for e in parts[0]}))}
    garbage = numbers.get(GARBAGE, NO_GARBAGE)
    return [
        Lesson(list(map(perceive, part)), np.array([numbers[e.route] for e in part]), garbage)
        for part in parts
    ]


def hits(fit: Callable[[Lesson], Any], taught: Lesson, test: Lesson) -> Any:
    """By the method alone, with no threshold."""
    return fit(taught).scores(test.requests).argmax(axis=1) == test.labels


def relevance(chosen: Namespace) -> None:
    sets = {name: lessons(chosen.data, name, lambda e: Request(e.text)) for name in TEXTS}
    rules = "relevance-rc", "relevance-rc-max", "relevance", "relevance-c-limit", "relevance-r"
    print_table(
        ["Rule", *TEXTS],
        (
            [r, *(f"{hits(METHODS[r].fit, *own).mean():.1%}" for own in sets.values())]
            for r in rules
        ),
    )
    taught, test = sets["clinc150"]
    outside = test.labels == test.garbage
    rows = []
    for name in ("relevance-unsplit", "relevance", "relevance-genetic", "relevance-vq"):
        right = hits(METHODS[name].fit, taught, test)
        rows.append([name, *(f"{p.mean():.1%}" for p in (right, right[~outside], right[outside]))])
    print_table(["clinc150", "All", "In scope", "Garbage"], rows)


def phonetic(chosen: Namespace) -> None:
    systems = {
        "general, one iteration": partial(GeneralSystem.fit, iterations=1),
        "general, without LDA": partial(GeneralSystem.fit, lda=False),
        **{name: METHODS[name].fit for name in ("general", "per-route", "mixture", "two-pass")},
    }
    columns = []
    for profile in ("neural", "classic"):
        senses = Senses("en", profile, None, None)
        both = lessons(
            chosen.data, SPOKEN, lambda e, hear=senses.hear: Request(sound=sound_of(hear(e.path)))
        )
        columns.append([share(hits(fit, *both)) for fit in systems.values()])
    print_table(["System", "neural", "classic"], zip(systems, *columns, strict=True))


def cpu_seconds(work: Callable[[Any], object], items: Sequence[Any]) -> Any:
    work(items[0])
    stamps = [time.process_time()]
    for item in items:
        work(item)
        stamps.append(time.process_time())
    return np.diff(stamps)


def speed(chosen: Namespace) -> None:
    folder, model = chosen.data / "routing" / "banking77", chosen.work / "banking77"
    (one := chosen.work / "one.csv").write_text("text\nhow long until the plastic turns up\n")
    rows = []
    for title, *arguments in (
        ("Train on 10,003 sentences", "train", folder / "train.csv", "--out", model),
        ("Predict one", "predict", "--model", model, one),
        ("Predict 3,080", "predict", "--model", model, folder / "test.csv"),
    ):
        began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "idas", "route", *arguments]
        subprocess.run(command, check=True, capture_output=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = sum(used[:2]) - sum(before[:2])
        rows.append(
            [title, f"{time.perf_counter() - began:.1f}", f"{cpu:.1f}", used.ru_maxrss >> 10]
        )
    began = time.process_time()
    other = peer(corpus(chosen.data, "banking77", "train"))
    rows.append(["Train the peer", "", f"{time.process_time() - began:.1f}", ""])
    print_table(["Command", "Seconds", "CPU seconds", "Most MB so far"], rows)

    router, test = Router(model), corpus(chosen.data, "banking77", "test")
    router.warm_up()
    texts = [example.text for example in test[::10]]
    ours, its = (1000 * cpu_seconds(f, texts) for f in (router.route, lambda t: other.predict([t])))
    print_table(
        ["CPU ms a sentence", "Median", "Mean", "95th percentile", "Mean over the peer's"],
        [
            [
                name,
                *np.round([np.median(t), t.mean(), np.quantile(t, 0.95), t.mean() / its.mean()], 1),
            ]
            for name, t in (("idas", ours), ("peer", its))
        ],
    )
    paths = [example.path for example in corpus(chosen.data, SPOKEN, "test")[::4]]
    seconds = sum(soundfile.info(path).duration for path in paths)
    hearing = cpu_seconds(Senses("en", "neural", None, None).hear, paths).sum()
    routers = {"text": router}
    if (recorded := chosen.work / SPOKEN).exists():
        routers["recordings"] = Router(recorded)
    rows = []
    for name, own in routers.items():
        own.warm_up()
        taken = cpu_seconds(own.route, paths).sum()
        rows.append([name, f"{taken / seconds:.3f}", f"{taken / hearing:.1f}"])
    print_table(["Trained on", "CPU seconds a second of speech", "Over the front end's"], rows)


if __name__ == "__main__":
    chosen = options(__doc__)
    for part in (accuracy, few, spoken, relevance, phonetic, speed):
        if part.__name__ in (chosen.only or [part.__name__]):
            part(chosen)
