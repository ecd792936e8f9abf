"""Spoken names on lists of 10,000, beside the peers. The parts are the profiles.

The shipped fusion weights were fitted on these trials, so every figure here comes from weights
fitted again without the trial's own speaker.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from acoustic.audio import RATE, Samples, read_audio
from acoustic.training.augmentation import level, stretch_of, through_codec
from benchmarks.common import options, peer_hits, print_table, spaced, trial_set, whisper_hits
from idas.evaluation.calibration import examples, without_each_speaker
from idas.evaluation.figures import calibration_error, share
from idas.evaluation.trials import TrialSet
from idas.recognition.bundle import Calibration
from idas.recognition.fusion import UNLISTED, by_name
from idas.recognition.lists import read_names
from idas.recognition.recognizer import Recognizer
from idas.recognition.training.calibration import Case, gather, probabilities
from idas.recognition.vocabulary import Vocabulary
from recipes.models import CALIBRATION

_OTHER_TRIALS = 100  # For each degraded copy, and for the list of 100,000.
_LARGE = 100_000


@dataclass(frozen=True)
class Judged:
    speaker: str
    listed: bool
    small: bool
    shortlisted: bool
    stages: tuple[bool, bool, bool]  # Right after the preselector, verification, second opinion.
    confidence: float
    accepted: bool


def judge(case: Case, calibration: Calibration) -> Judged:
    evidence, right = case.evidence, case.example.right
    verified = by_name(evidence, calibration.verified(evidence))[0][0]
    names, _, confidences = by_name(
        evidence, probabilities(evidence, calibration.verified, calibration.second_opinion)
    )
    stages = evidence.names[0] in right, verified in right, names[0] in right
    return Judged(
        case.example.speaker,
        case.listed,
        not case.is_whole,
        bool(case.rows.any()),
        stages,
        confidences[0],
        confidences[0] >= calibration.accept,
    )


def error(results: Iterable[Judged]) -> str:
    """With one request in twenty not listed."""
    sure, right, weights = zip(
        *((r.confidence, r.stages[2], 1 - UNLISTED if r.listed else UNLISTED) for r in results),
        strict=True,
    )
    return f"{calibration_error(sure, right, weights):.1%}"


def degraded(chosen: argparse.Namespace) -> dict[str, Callable[[Samples], Samples]]:
    rng = np.random.default_rng(0)
    talkers = [read_audio(t.path) for t in trial_set(chosen, "en-spelled").trials[::4]]

    def babble(samples: Samples) -> Samples:
        noise = np.sum(
            [
                stretch_of(talkers[n], len(samples), rng)
                for n in rng.choice(len(talkers), 6, replace=False)
            ],
            axis=0,
        )
        return samples + noise * np.float32(level(samples) / level(noise) * 10**-0.5)

    return {"GSM": lambda samples: through_codec(samples, "GSM610"), "babble at 10 dB": babble}


def other_conditions(
    chosen: argparse.Namespace,
    recognizer: Recognizer,
    trials: TrialSet,
    folds: dict[str, Calibration],
) -> list[list[str]]:
    language = recognizer.language.code
    more = [
        name
        for kind in ("surnames", "first_names")
        for name in read_names(chosen.data / "names" / language / f"{kind}.csv")
    ]
    large = Vocabulary(list(dict.fromkeys([*trials.vocabulary.names, *more]))[:_LARGE], language)
    unchanged = {
        "as it is": (lambda samples: samples, trials.vocabulary),
        "100,000 entries": (lambda samples: samples, large),
    }
    rows, shipped = [], recognizer.bundle
    for name, (change, vocabulary) in (
        unchanged | {n: (c, trials.vocabulary) for n, c in degraded(chosen).items()}
    ).items():
        hits, sure = [], []
        for trial in spaced(trials.trials, _OTHER_TRIALS):
            recognizer.bundle = replace(shipped, calibration=folds[trial.speaker])
            result = recognizer.recognize((change(read_audio(trial.path)), RATE), vocabulary)
            hits.append(vocabulary.number(result.best or "") in vocabulary.homophones(trial.answer))
            sure.append(result.confidence)
        rows.append([trials.name, name, share(hits), f"{calibration_error(sure, hits):.1%}"])
    recognizer.bundle = shipped
    return rows


def report(
    chosen: argparse.Namespace, profile: str, sets: list[TrialSet], judged: dict[str, list[Judged]]
) -> None:
    accuracy, trust, speakers, plotted = [], [], [], {}
    for trials in sets:
        results = judged[trials.name]
        whole, removed = (
            [r for r in results if not r.small and r.listed == listed] for listed in (True, False)
        )
        unheard = [False] * (len(trials.trials) - len(whole))
        hits = [[r.stages[stage] for r in whole] + unheard for stage in range(3)]
        peers = {}
        if not trials.name.endswith("synthetic"):
            peers["Whisper-small"] = whisper_hits(trials)
            peers |= {
                peer: peer_hits(trials, peer)
                for peer in ("wav2vec2", "pocketsphinx")
                if trials.name[:2] == "en"
            }
        shortlisted = np.mean([r.shortlisted for r in whole] + unheard)
        accuracy.append(
            [
                trials.name,
                len(hits[0]),
                f"{shortlisted:.1%}",
                *(f"{np.mean(h):.1%}" for h in hits[:2]),
                share(hits[2]),
                *(share(peers.get(p, [])) for p in ("Whisper-small", "wav2vec2", "pocketsphinx")),
            ]
        )
        kept = [r.stages[2] for r in whole if r.accepted]
        shares = (
            np.mean(kept or [np.nan]),
            sum(kept) / sum(hits[2]),
            np.mean([r.accepted for r in removed]),
        )
        trust.append(
            [
                trials.name,
                error(whole + removed),
                error(r for r in results if r.small),
                *(f"{x:.1%}" for x in shares),
            ]
        )
        by_speaker = defaultdict(list)
        for result in whole:
            by_speaker[result.speaker].append(result.stages[2])
        ranked = sorted(by_speaker.items(), key=lambda item: np.mean(item[1]))
        speakers.append(
            [trials.name, ", ".join(f"{name} {sum(own)}/{len(own)}" for name, own in ranked)]
        )
        plotted[trials.name] = {
            "accuracy": {
                name: np.mean(own) for name, own in {f"idas {profile}": hits[2], **peers}.items()
            },
            "points": [(r.confidence, bool(r.stages[2]), r.listed) for r in whole + removed],
        }
    print_table(
        [
            profile,
            "Trials",
            "Shortlist",
            "Preselector",
            "Verified",
            "First candidate",
            "Whisper-small",
            "wav2vec2",
            "PocketSphinx",
        ],
        accuracy,
    )
    print_table(
        [
            profile,
            "Calibration error",
            "On 2 to 1,000",
            "Accepted that are right",
            "Right that are accepted",
            "Accepted with the answer removed",
        ],
        trust,
    )
    print_table([profile, "Right by speaker, worst first"], speakers)
    (chosen.work / f"accuracy-{profile}.json").write_text(json.dumps(plotted))


def run(chosen: argparse.Namespace, profile: str) -> None:
    judged, every_set, others = defaultdict(list), [], []
    for language, names in CALIBRATION.items():
        recognizer, sets = (
            Recognizer(language, profile),
            [trial_set(chosen, name) for name in names],
        )
        name_of = {id(trials.vocabulary): trials.name for trials in sets}
        cases = gather(
            recognizer.pipeline, [e for trials in sets for e in examples(recognizer, trials)]
        )
        folds = without_each_speaker(cases)
        for case in cases:
            judged[name_of[id(case.example.vocabulary)]].append(
                judge(case, folds[case.example.speaker])
            )
        every_set += sets
        others += other_conditions(chosen, recognizer, sets[0], folds)
    report(chosen, profile, every_set, judged)
    print_table(
        [profile, f"{_OTHER_TRIALS} trials", "First candidate", "Calibration error"], others
    )


if __name__ == "__main__":
    chosen = options(__doc__)
    for part in chosen.only or ("neural", "classic"):
        run(chosen, part)
