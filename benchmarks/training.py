"""Training: the whole command, one pass against hmmlearn, clustering, and adaptation.

`python -m benchmarks.training DATA WORK [PART...]`, with the parts named as the functions are.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from hmmlearn.hmm import GMMHMM

from acoustic.mixtures import Mixtures
from acoustic.topology import POSITIONS
from acoustic.training.accumulation import accumulate
from acoustic.training.baum_welch import soft_alignment
from acoustic.training.clustering import tie_states
from acoustic.training.statistics import information_loss, mean_and_variance, weighted_distance
from acoustic.viterbi import JUNCTION, Graph
from benchmarks.common import options, peer_hits, print_table, spaced, trial_set
from idas import Recognizer
from idas.evaluation.figures import Paired, share
from idas.evaluation.outcomes import outcomes
from idas.recognition.bundle import FILES, PROFILES
from idas.tables import read_table

STATES, EACH, SIZE, WORDS, FRAMES = 12, 16, 40, 300, 60
_LEARNED, _DEVELOPMENT = 15 * 60, 40  # Seconds; and the speakers that the method was tuned on.
_TESTED = 25


def idas(*arguments: object) -> tuple[str, float, float]:
    """A command's output, its seconds, and the peak memory of its largest process in GB."""
    started, peak = time.monotonic(), 0
    with tempfile.TemporaryFile("w+") as out:
        process = psutil.Popen([sys.executable, "-m", "idas", *map(str, arguments)], stdout=out)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, *(p.memory_info().rss for p in (process, *process.children())))
            with suppress(psutil.TimeoutExpired):
                process.wait(1)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, arguments[0])
        out.seek(0)
        return out.read(), time.monotonic() - started, peak / 1e9


def _recipe(chosen: argparse.Namespace, profile: str = "classic") -> tuple[object, ...]:
    small = ("--excerpts=8000", "--states=400", "--gaussians=1600") * (profile == "neural")
    return "--language=en", f"--profile={profile}", "--noise", chosen.data / "speech/noise", *small


def command(chosen: argparse.Namespace) -> None:
    """All the English speech, from an empty work folder."""
    corpora, runs = sorted((chosen.data / "speech/en").iterdir()), {}
    for jobs in (2, 1):
        with tempfile.TemporaryDirectory(dir=chosen.work) as work:
            places = "--work", work, "--out", chosen.work / f"all-{jobs}"
            runs[jobs] = idas("train", *corpora, *_recipe(chosen), *places, f"--jobs={jobs}")[1:]
    one, two = (
        [(chosen.work / f"all-{jobs}" / name).read_bytes() for name in FILES] for jobs in runs
    )
    rows = [
        (n, f"{s:.0f} s", f"{runs[1][0] / s:.2f}", f"{gb:.2f} GB", one == two)
        for n, (s, gb) in runs.items()
    ]
    print_table(("Jobs", "Time", "Speed-up", "Largest process", "Same model"), rows)


def memory(chosen: argparse.Namespace) -> None:
    """One small recipe, on speechocean and on eight copies of it."""
    folder, rows = chosen.data.resolve() / "speech/en/speechocean", []
    own = [row for _, row in read_table(folder / "manifest.csv", ("path", "speaker", "text"))]
    for copies in (1, 8):
        with tempfile.TemporaryDirectory(dir=chosen.work) as work:
            with (manifest := Path(work) / "manifest.csv").open(
                "w", encoding="utf-8", newline=""
            ) as file:
                (table := csv.writer(file)).writerow(own[0])
                for n in range(copies):
                    table.writerows(
                        (folder / r["path"], f"{r['speaker']} {n}", r["text"]) for r in own
                    )
            sizes = "--excerpts=2000", "--states=200", "--gaussians=800", "--jobs=1"
            places = "--work", work, "--out", Path(work) / "model", "--json"
            out, _, peak = idas("train", manifest, *_recipe(chosen), *sizes, *places)
        rows.append((json.loads(out)["hours"], f"{peak:.2f} GB"))
    print_table(("Hours", "Memory"), rows)


def _native_model(chosen: argparse.Namespace, profile: str = "classic") -> Path:
    if not (model := chosen.work / f"native-{profile}").exists():
        corpora = (chosen.data / "speech/en" / name for name in ("an4", "librispeech"))
        idas("train", *corpora, *_recipe(chosen, profile), "--out", model)
    return model


def native(chosen: argparse.Namespace) -> None:
    """Trained on AN4 and LibriSpeech alone, against PocketSphinx."""
    trials = trial_set(chosen, "en-surnames")
    hits = {
        o.trial: o.right for o in outcomes(Recognizer("en", model=_native_model(chosen)), trials)
    }
    ours, theirs = (
        [hits[trial] for trial in spaced(trials.trials)],
        peer_hits(trials, "pocketsphinx"),
    )
    row = share(list(hits.values())), share(ours), share(theirs), Paired.of(theirs, ours)
    print_table(("All trials", "The peer's trials", "PocketSphinx", "Paired"), [row])


def adaptation(chosen: argparse.Namespace) -> None:
    """Models of that speech, adapted to 15 minutes of speechocean speakers and tested on others."""
    folder, rows = chosen.data.resolve() / "speech/en/speechocean", defaultdict(list)
    for _, row in read_table(folder / "manifest.csv", ("path", "speaker", "seconds", "text")):
        rows[row["speaker"]].append(row | {"path": folder / row["path"]})
    random.Random(0).shuffle(speakers := sorted(rows))
    seconds = np.cumsum([sum(float(row["seconds"]) for row in rows[s]) for s in speakers])
    learned = int(np.searchsorted(seconds, _LEARNED))
    for name, own in (
        ("learn", speakers[:learned]),
        ("test", speakers[learned + _DEVELOPMENT :][:_TESTED]),
    ):
        with (chosen.work / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            (table := csv.DictWriter(file, list(rows[own[0]][0]))).writeheader()
            table.writerows(row for speaker in own for row in rows[speaker])
    corpora = chosen.work / "learn.csv", "--dev", chosen.work / "test.csv"
    results = []
    for profile in PROFILES:
        models = (
            "--model",
            _native_model(chosen, profile),
            "--out",
            chosen.work / f"adapted-{profile}",
        )
        line = json.loads(idas("adapt", *corpora, *models, "--json")[0])
        (before, after), words = line["errors"], line["held_back"]
        errors = (share([True] * own + [False] * (words - own)) for own in (before, after))
        test = Paired(line["gained"], line["lost"], line["p"])
        results.append(
            (profile, line["minutes"], words, *errors, f"{1 - after / before:.1%}", test)
        )
    print_table(("Profile", "Minutes", "Words", "Errors before", "After", "Saved", "Test"), results)


def _peer(model: Mixtures) -> GMMHMM:
    """A ring of states that each stay or go on with equal chances, as ours do."""
    peer = GMMHMM(STATES, EACH, covariance_type="diag", n_iter=1, params="mcw", init_params="")
    peer.startprob_, peer.transmat_ = (
        np.eye(STATES)[0],
        (np.eye(STATES) + np.roll(np.eye(STATES), 1, 1)) / 2,
    )
    peer.means_, peer.covars_ = (
        a.reshape(STATES, EACH, SIZE).astype(float) for a in (model.means, model.variances)
    )
    peer.weights_, peer.n_features = model.weights.reshape(STATES, EACH).astype(float), SIZE
    # `fit` would otherwise begin with k-means, which is no part of a pass.
    peer._init = lambda *_: (peer._init_covar_priors(), peer._fix_priors_shape())
    return peer


def one_pass(chosen: argparse.Namespace) -> None:
    """Baum-Welch on one word's model, and on frames that are drawn from it."""
    rng, shape = np.random.default_rng(0), (STATES * EACH, SIZE)
    means, variances = rng.normal(0, 0.5, shape).astype("f"), rng.uniform(0.5, 2, shape).astype("f")
    model = Mixtures(
        means, variances, np.full(len(means), 1 / EACH, "f"), EACH * np.arange(STATES + 1)
    )
    words = [_peer(model).sample(FRAMES, random_state=n)[0].astype("f") for n in range(WORDS)]
    nodes = np.arange(STATES) + 1

    def ours() -> tuple[float, np.ndarray]:
        aligned = []
        for word in words:  # The trainer builds a graph for each clip too.
            graph = Graph.from_arcs([JUNCTION, *range(STATES)], [0, *nodes], [*nodes, 1], nodes)
            aligned.append(soft_alignment(graph, word, model))
        moments = accumulate([[soft for _, soft in aligned]], model)[0].sum(axis=1)
        return sum(likelihood for likelihood, _ in aligned) + WORDS * (FRAMES - 1) * np.log(
            0.5
        ), moments

    times = defaultdict(list)
    for _ in range(3):
        peer, started = _peer(model), time.process_time()
        peer.fit(np.concatenate(words).astype(float), [FRAMES] * WORDS)
        times["peer"].append((middle := time.process_time()) - started)
        likelihood, moments = ours()
        new_means, new_variances = mean_and_variance(moments)
        times["ours"].append(time.process_time() - middle)
    counts, their_means = moments[:, 0].reshape(STATES, EACH), peer.means_.reshape(shape)
    # hmmlearn takes variances about the old means.
    their_variances = peer.covars_.reshape(shape) - (their_means - means) ** 2
    gaps = (
        abs(likelihood / peer.monitor_.history[0] - 1),
        np.abs(new_means - their_means).max(),
        np.abs(new_variances - their_variances).max(),
        np.abs(counts / counts.sum(axis=1, keepdims=True) - peer.weights_).max(),
    )
    own, other = min(times["ours"]), min(times["peer"])
    row = (
        f"{own * 1000:.0f} ms",
        f"{other * 1000:.0f} ms",
        f"{other / own:.0f}",
        *(f"{g:.0e}" for g in gaps),
    )
    print_table(("idas", "hmmlearn", "Ratio", "Likelihood", "Means", "Variances", "Weights"), [row])


def clustering(chosen: argparse.Namespace) -> None:
    """20,000 random states to 2,000: over all of 40 phones, and crowded into as few as they fit."""
    rng, rows = np.random.default_rng(0), []
    counts = rng.integers(30, 2000, (20_000, 1))
    means, variances = rng.normal(size=(20_000, SIZE)), rng.uniform(0.5, 2, (20_000, SIZE))
    moments = counts * np.c_[np.ones(len(counts)), means, variances + means**2]
    for phones in (40, 6):
        shape = 41, phones, 41, POSITIONS
        contexts = np.column_stack(
            np.unravel_index(rng.permutation(np.prod(shape))[:20_000], shape)
        )
        rows.append([phones])
        for distance in (information_loss, weighted_distance):
            started = time.process_time()
            tie_states(contexts + np.array([0, 1, 0, 0]), moments, 41, 2000, distance)
            rows[-1].append(f"{time.process_time() - started:.1f} s")
    print_table(("Phones", "D′", "D"), rows)


if __name__ == "__main__":
    chosen = options(__doc__)
    for part in (command, memory, native, adaptation, one_pass, clustering):
        if part.__name__ in chosen.only or not chosen.only:
            part(chosen)
