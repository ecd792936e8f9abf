"""Fusion weights and confidences fitted on trials, and their cross-validation over speakers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tqdm import tqdm

from idas.evaluation.trials import TrialSet
from idas.recognition.bundle import Bundle, Calibration
from idas.recognition.recognizer import Recognizer
from idas.recognition.training.calibration import Case, Example, calibrate, fit

FOLDS = 5


def examples(recognizer: Recognizer, trials: TrialSet) -> list[Example]:
    """Those trials in which speech is heard, and whose answer is listed."""
    heard = ((t, recognizer.hear(t.path)) for t in tqdm(trials.trials, trials.name, disable=None))
    return [
        Example(h, trials.vocabulary, trials.right(t), t.speaker)
        for t, h in heard
        if h and trials.right(t)
    ]


def recalibrated(recognizer: Recognizer, sets: Sequence[TrialSet]) -> Bundle:
    bundle, heard = recognizer.bundle, [e for trials in sets for e in examples(recognizer, trials)]
    training = bundle.training | {"calibrated_on": [trials.name for trials in sets]}
    return replace(bundle, calibration=calibrate(recognizer.pipeline, heard), training=training)


def without_each_speaker(cases: Sequence[Case]) -> dict[str, Calibration]:
    """For each speaker, a calibration fitted on the folds that the speaker is not in."""
    folds: list[Counter[str]] = [Counter() for _ in range(FOLDS)]
    for speaker, count in Counter(case.example.speaker for case in cases).most_common():
        min(folds, key=Counter.total)[speaker] = count
    fits = [
        (fold, fit([c for c in cases if c.example.speaker not in fold])) for fold in folds if fold
    ]
    return {speaker: calibration for fold, calibration in fits for speaker in fold}
