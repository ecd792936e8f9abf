"""CPU time of one utterance on one thread, as ratios to the peers, and the plots of the manual.

Run `benchmarks.accuracy` first: the plots use its figures.
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.common import options, print_table, spaced, trial_set
from idas.evaluation.figures import BINS
from idas.evaluation.trials import Trial
from idas.recognition.fusion import UNLISTED
from idas.recognition.lists import read_names
from idas.recognition.recognizer import Recognizer
from idas.recognition.vocabulary import Vocabulary

PLOTS = Path(__file__).parents[1] / "docs" / "plots"
_OURS, _THEIRS = 80, 6  # Trials timed. Whisper's time hardly depends on the utterance.


def cpu(job: Callable[[Path], object], trials: Sequence[Trial], count: int) -> np.ndarray:
    """The median and the 95th percentile in seconds, after one run to warm up."""
    times = []
    for trial in [trials[-1], *spaced(trials, count)]:
        started = time.process_time()
        job(trial.path)
        times.append(time.process_time() - started)
    return np.quantile(times[1:], [0.5, 0.95])


def against_peers(chosen: argparse.Namespace, name: str) -> dict[str, np.ndarray]:
    trials, language, spelled, times = trial_set(chosen, name), name[:2], "spelled" in name, {}
    for profile in ("neural", "classic"):
        (recognizer := Recognizer(language, profile)).warm_up(trials.vocabulary, spelled)
        job = partial(
            recognizer.spell if spelled else recognizer.recognize, vocabulary=trials.vocabulary
        )
        times[f"idas {profile}"] = cpu(job, trials.trials, _OURS)
    theirs = {
        "Whisper-small": partial(peers.whisper_torch, language=language),
        "Whisper-small, CTranslate2": partial(peers.whisper_ct2, language=language),
    }
    if name == "en-surnames":
        theirs |= {
            peer: getattr(peers, peer)(trials.vocabulary) for peer in ("wav2vec2", "pocketsphinx")
        }
    return times | {
        peer: cpu(job, trials.trials, _THEIRS * (1 if "Whisper" in peer else 3))
        for peer, job in theirs.items()
    }


def search_times(chosen: argparse.Namespace, profile: str) -> list[str]:
    recognizer, medians = Recognizer("en", profile), []
    heard = [
        h
        for t in spaced(trial_set(chosen, "en-surnames").trials, 40)
        if (h := recognizer.hear(t.path))
    ]
    names = list(read_names(chosen.data / "names" / "en" / "surnames.csv"))
    for size in (1000, 10_000, 100_000):
        recognizer.warm_up(vocabulary := Vocabulary(names[:size], "en"))
        stages = [recognizer.recognize(h, vocabulary).stages for h in heard]
        medians.append(np.median([own["hypothesis"] + own["verification"] for own in stages]))
    return [profile, *(f"{1000 * median:.1f} ms" for median in medians)]


def plot(chosen: argparse.Namespace, times: dict[str, np.ndarray]) -> None:
    results = {
        p: json.loads((chosen.work / f"accuracy-{p}.json").read_text())
        for p in ("classic", "neural")
    }
    left, right = (figure := Figure((10, 4), layout="constrained")).subplots(1, 2)
    accuracy = (
        results["classic"]["en-surnames"]["accuracy"] | results["neural"]["en-surnames"]["accuracy"]
    )
    for name, seconds in times.items():
        point = 1000 * seconds[0], 100 * accuracy[name.partition(",")[0]]
        left.scatter(*point, color="tab:blue" if "idas" in name else "tab:grey")
        left.annotate(
            name.replace(", ", ",\n"),
            point,
            (0, -26 if "," in name else 7),
            textcoords="offset points",
            ha="center",
            fontsize=9,
        )
    left.set(
        xscale="log",
        xlim=(2, 10_000),
        ylim=(0, 100),
        title="en-surnames, 10,000 entries",
        xlabel="Median CPU time (ms)",
        ylabel="First candidate right (%)",
    )
    right.plot([0, 1], [0, 1], ":", color="grey")
    for profile, sets in results.items():
        sure, hits, listed = np.array(
            [p for name, own in sets.items() if "synthetic" not in name for p in own["points"]]
        ).T
        bins, weights = (
            np.minimum(sure * BINS, BINS - 1).astype(int),
            np.where(listed, 1 - UNLISTED, UNLISTED),
        )
        right.plot(
            *(np.bincount(bins, weights * v) / np.bincount(bins, weights) for v in (sure, hits)),
            "o-",
            label=profile,
        )
    right.set(title="Reliability, all real sets", xlabel="Confidence", ylabel="Share right")
    right.legend()
    PLOTS.mkdir(exist_ok=True)
    figure.savefig(PLOTS / "results.png", dpi=100)


if __name__ == "__main__":
    chosen = options(__doc__)
    with threadpool_limits(1):
        measured = {
            name: against_peers(chosen, name) for name in ("en-surnames", "es-words", "en-spelled")
        }
        print_table(
            ["Set", "Recogniser", "Median", "95%", "Median against Whisper-small's"],
            (
                [
                    name,
                    who,
                    *(f"{1000 * t:.0f} ms" for t in own),
                    f"{own[0] / times['Whisper-small'][0]:.3f}",
                ]
                for name, times in measured.items()
                for who, own in times.items()
            ),
        )
        print_table(
            ["Search", "1,000", "10,000", "100,000"],
            [search_times(chosen, p) for p in ("neural", "classic")],
        )
    plot(chosen, measured["en-surnames"])
