"""What the benchmarks share: their options, trial sets, peers' accuracy, and Markdown tables."""

import argparse
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from benchmarks import peers
from idas.evaluation.trials import Trial, TrialSet
from recipes import models

PEER_TRIALS = 50  # The peers are slow, so they hear this many evenly spaced trials of each set.


def options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds trials, names, speech and voices")
    parser.add_argument(
        "work", type=Path, help="for generated files; its `trials` has the synthetic sets"
    )
    parser.add_argument("only", nargs="*", help="the parts to run, if not all")
    chosen = parser.parse_args()
    chosen.work.mkdir(parents=True, exist_ok=True)
    return chosen


def trial_set(chosen: argparse.Namespace, name: str) -> TrialSet:
    return models.trial_set(chosen.data, chosen.work, name)


def spaced(trials: Sequence[Trial], count: int = PEER_TRIALS) -> list[Trial]:
    return (
        [trials[n * len(trials) // count] for n in range(count)]
        if len(trials) > count
        else list(trials)
    )


def whisper_hits(trials: TrialSet, spelled: bool = False) -> list[bool]:
    nearest = peers.nearest_name(trials.vocabulary, spelled)
    transcribe = partial(peers.whisper_ct2, language=trials.vocabulary.compiled.language.code)
    return [
        t.is_right(nearest(peers.remembered("whisper", t.path, transcribe)))
        for t in spaced(trials.trials)
    ]


def peer_hits(trials: TrialSet, peer: str) -> list[bool]:
    pickers: list[peers.Picker] = []

    def pick(path: Path) -> str:
        pickers[:] = pickers or [getattr(peers, peer)(trials.vocabulary)]
        return pickers[0](path)

    return [
        t.is_right(peers.remembered(f"{peer} {trials.name}", t.path, pick))
        for t in spaced(trials.trials)
    ]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
