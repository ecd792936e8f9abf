"""Alignments as Praat TextGrids, with a tier of words and one of phones."""

from itertools import count, groupby
from pathlib import Path

from praatio.textgrid import IntervalTier, Textgrid

from acoustic.audio import FRAME, RATE
from idas.recognition.training.alignment import AlignedCorpus
from idas.recognition.training.corpus import Utterance
from idas.recognition.training.transcripts import Alignment
from lexicon.language import Language


def textgrid(utterance: Utterance, alignment: Alignment, language: Language) -> Textgrid:
    """Times are those of the audio file, even for a segment of it."""
    start = utterance.entry.piece.start if utterance.entry.piece else 0.0
    first_steps, times = alignment.steps()
    edges, end = (
        (start + times[first_steps] * FRAME / RATE).round(4).tolist(),
        start + len(utterance.pcm) / RATE,
    )
    owners = alignment.word_of_phone
    spoken = [place for place, word in enumerate(owners) if word >= 0]
    phones = [
        (edges[n], edges[n + 1], language.symbol(language.units[alignment.phones[n]]))
        for n in spoken
    ]
    runs = ((word, list(places)) for word, places in groupby(spoken, owners.__getitem__))
    words = [(edges[own[0]], edges[own[-1] + 1], alignment.words[word]) for word, own in runs]
    grid = Textgrid()
    for name, entries in (("words", words), ("phones", phones)):
        grid.addTier(IntervalTier(name, entries, 0, max(end, edges[-1])))
    return grid


def write_textgrids(corpus: AlignedCorpus, language: Language, out: Path) -> int:
    """Each is named after its audio. People edit them, so none is overwritten. Returns how many."""
    out.mkdir(parents=True, exist_ok=True)
    written = 0
    for utterance, alignment in ((u, a) for part in corpus.parts for u, a in part if a):
        piece, stem = utterance.entry.piece, Path(utterance.entry.path).stem
        stem += f"-{piece.start:g}" if piece and piece.start else ""
        paths = (out / f"{stem}{f'~{n}' * (n > 1)}.TextGrid" for n in count(1))
        path = next(path for path in paths if not path.exists())
        textgrid(utterance, alignment, language).save(str(path), "long_textgrid", True)
        written += 1
    return written
