"""The stages between a heard utterance and a list's probabilities."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from acoustic.mixtures import Indices
from acoustic.model import AcousticModel
from idas.recognition.bundle import Calibration
from idas.recognition.evidence import Evidence, hypothesise, verify
from idas.recognition.fusion import Probabilities
from idas.recognition.hearing import Heard
from idas.recognition.opinion import SecondOpinion
from idas.recognition.results import timed
from idas.recognition.vocabulary import Vocabulary
from lexicon.costs import EditCosts

SHORTLIST = {"neural": 200, "classic": 100}  # Sounds that are verified.
_BEAM = {"neural": 800, "classic": 400}  # Prefixes kept at each level of the trie.
_SURE, _HOPELESS = 0.995, 0.002  # The second opinion is asked only between these.
# A thread whose work is piling up says so here, and goes without it, on shorter lists and clips.
hurried = ContextVar[Callable[[], bool]]("hurried", default=lambda: False)


@dataclass(frozen=True)
class Pipeline:
    model: AcousticModel
    costs: EditCosts
    opinion: SecondOpinion | None

    def evidence(self, heard: Heard, vocabulary: Vocabulary, stages: dict[str, float]) -> Evidence:
        profile = "neural" if self.model.network else "classic"
        count, beam = SHORTLIST[profile], _BEAM[profile]
        count = min(count, vocabulary.shortlist or count)
        if hurried.get()() and not vocabulary.shortlist:
            count, beam = count // 3, beam // 2
        with timed(stages, "hypothesis"):
            evidence = hypothesise(heard, vocabulary, self.costs, count, beam)
        if len(evidence.names):
            with timed(stages, "verification"):
                verify(heard, evidence, self.model)
        return evidence

    def beginnings(self, heard: Heard, vocabulary: Vocabulary) -> Indices:
        """The names with which a longer utterance may start."""
        count, beam = SHORTLIST["classic"], _BEAM["classic"]
        return np.unique(
            hypothesise(heard, vocabulary, self.costs, count, beam, open_end=True).names
        )

    def __call__(
        self,
        heard: Heard,
        vocabulary: Vocabulary,
        calibration: Calibration,
        unlisted: float,
        stages: dict[str, float],
    ) -> tuple[Evidence, Probabilities]:
        evidence = self.evidence(heard, vocabulary, stages)
        if not len(evidence.names):
            return evidence, np.zeros(0)
        rows = calibration.verified(evidence, unlisted)
        opinion = None if hurried.get()() else self.opinion
        if opinion and calibration.second_opinion and is_close(evidence, rows):
            with timed(stages, "second opinion"):
                opinion.add(heard, evidence, vocabulary, calibration.verified.logits(evidence))
                rows = calibration.second_opinion(evidence, unlisted)
        return evidence, rows


def is_close(evidence: Evidence, rows: Probabilities) -> bool:
    return bool(np.bincount(evidence.sounds, rows).max() < _SURE and rows.sum() > _HOPELESS)
