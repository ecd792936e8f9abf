"""Aligns a corpus part by part, and tells which texts do not match their audio."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from acoustic.audio import Matrix, Samples
from acoustic.training.parallel import spread
from idas.cache import replacing
from idas.progress import progress
from idas.recognition.training.corpus import Corpus, Part, Utterance
from idas.recognition.training.transcripts import Alignment, transcripts
from lexicon.language import Language

PhoneScores = Callable[[Samples], Matrix]  # Of the context-independent states.
_OUTLIER = 4.0  # Median absolute deviations past which a word is taken not to match its audio.


@dataclass(frozen=True)
class AlignedPart:
    part: Part
    path: Path

    def __iter__(self) -> Iterator[tuple[Utterance, Alignment | None]]:
        alignments = msgspec.json.decode(self.path.read_bytes(), type=list[Alignment | None])
        return zip(self.part.utterances(), alignments, strict=True)


@dataclass(frozen=True)
class AlignedCorpus:
    parts: list[AlignedPart]
    limit: float  # The misfit past which a word, or a whole recording, is left out.

    def matching(self, part: AlignedPart) -> list[tuple[Utterance, Alignment]]:
        return [
            (u, alignment) for u, alignment in part if alignment and alignment.misfit <= self.limit
        ]


def _aligned(part: Part, folder: Path, scores: PhoneScores, language: Language) -> AlignedPart:
    if not (path := folder / part.path.name).exists():
        utterances = part.utterances()
        pairs = zip(transcripts(utterances, language), utterances, strict=True)
        alignments = [own and own.align(scores(utterance.samples())) for own, utterance in pairs]
        with replacing(path) as file:
            file.write(msgspec.json.encode(alignments))
    return AlignedPart(part, path)


def align_corpus(
    corpus: Corpus, scores: PhoneScores, language: Language, folder: Path
) -> AlignedCorpus:
    """`folder` keeps the alignments, so it must be particular to `scores` and the language."""
    parts, misfits = [], Counter[float]()
    jobs = spread(_aligned, corpus.parts, folder, scores, language)
    for part in progress(jobs, "Aligning", len(corpus.parts)):
        parts.append(part)
        misfits.update(m for _, alignment in part if alignment for m in alignment.misfits)
    if not misfits:
        raise ValueError("no recording has a text that fits its length")
    values, counts = np.array(list(misfits.items())).T

    def median(of: Matrix) -> float:
        return float(np.quantile(of, 0.5, weights=counts, method="inverted_cdf"))

    return AlignedCorpus(parts, median(values) + _OUTLIER * median(np.abs(values - median(values))))
