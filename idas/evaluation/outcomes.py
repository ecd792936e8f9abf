"""What a recogniser made of each trial."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from idas.evaluation.trials import Trial, TrialSet
from idas.progress import progress
from idas.recognition.hearing import Heard
from idas.recognition.recognizer import Recognizer
from lexicon.language import PAUSE
from lexicon.pronunciation import pronounce
from lexicon.text import fold
from lexicon.trie import Symbols
from spelling.names import numbered


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    best: str | None
    rank: int | None  # Of the answer among the candidates, from 1.
    preselected: int | None  # Its rank in the shortlist, before verification.
    confidence: float
    accepted: bool
    cpu_seconds: float
    stages: dict[str, float]
    said: Symbols  # The answer's phones or letters,
    heard: Symbols  # and those of the free loop.

    @property
    def right(self) -> bool:
        return self.rank == 1


def _rank(trial: Trial, names: Iterable[str]) -> int | None:
    return next((rank for rank, name in enumerate(names, 1) if trial.is_right(name)), None)


def _shortlisted(
    recognizer: Recognizer, heard: Heard, trials: TrialSet, trial: Trial, spelled: bool
) -> int | None:
    names = trials.vocabulary
    if spelled:
        found = recognizer.speller(heard.observation, names.spelled, recognizer.unlisted)
        return _rank(trial, (names.names[number] for number in found.names))
    evidence = recognizer.pipeline.evidence(heard, names, {})
    right = evidence.sounds[np.isin(evidence.names, trials.right(trial))]
    return int(right.min()) + 1 if len(right) else None


def _outcome(recognizer: Recognizer, trials: TrialSet, trial: Trial, spelled: bool) -> Outcome:
    language, stages, started = recognizer.language, dict[str, float](), time.process_time()
    heard = recognizer.hear(trial.path, stages)
    ask = recognizer.spell if spelled else recognizer.recognize
    result = ask(heard or trial.path, trials.vocabulary, None)
    seconds = time.process_time() - started
    if spelled:
        letters = fold(trial.answer, language).replace(" ", "")
        symbols = numbered(letters, language), numbered(result.letters, language)
    else:
        said = language.encode(pronounce([trial.answer], language)[0][0].replace(PAUSE, ""))
        symbols = said, heard.phones if heard else said[:0]
    return Outcome(
        trial,
        result.best,
        _rank(trial, (candidate.name for candidate in result.candidates)),
        _shortlisted(recognizer, heard, trials, trial, spelled) if heard else None,
        result.confidence,
        result.accepted,
        seconds,
        stages | result.stages,
        *symbols,
    )


def outcomes(recognizer: Recognizer, trials: TrialSet, spelled: bool = False) -> list[Outcome]:
    recognizer.warm_up(trials.vocabulary, spelled)
    each = progress(trials.trials, trials.name, len(trials.trials))
    return [_outcome(recognizer, trials, trial, spelled) for trial in each]


def errors_by(found: Iterable[Outcome], field: str) -> dict[str, list[Outcome]]:
    """Grouped by a field of their trials. The groups with the most errors come first."""
    groups: dict[str, list[Outcome]] = {}
    for outcome in found:
        groups.setdefault(getattr(outcome.trial, field), []).append(outcome)
    return dict(sorted(groups.items(), key=lambda item: -sum(not o.right for o in item[1])))
