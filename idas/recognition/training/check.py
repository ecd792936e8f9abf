"""What is wrong with the corpora, before any time goes into training on them."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from idas.recognition.training.material import Material

_RARE = 20  # A phone that is heard fewer times gets a poor model.
_SHOWN = 3
KINDS = {
    "missing_audio": "Recordings that are missing or unreadable, and are left out",
    "both_sides": "Speakers on both sides of the split, who are left out of training",
    "uncovered_phone": f"Phones that training hears fewer than {_RARE} times",
    "unaligned": "Transcripts that do not align, and are left out",
}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finding:
    kind: str
    subject: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.subject}: {self.detail}" if self.detail else self.subject


def _unaligned(material: Material, heard: Counter[int]) -> Iterator[Finding]:
    """Counts the phones that are left for training as it goes."""
    for part in material.aligned.parts:
        for utterance, alignment in part:
            entry = utterance.entry
            if not entry.text:
                yield Finding("unaligned", entry.name, "it has no usable text")
            elif not alignment:
                yield Finding("unaligned", entry.name, f"{entry.text[:60]!r} cannot fit in it")
            elif alignment.misfit > material.aligned.limit:
                yield Finding("unaligned", entry.name, f"it does not sound as {entry.text[:60]!r}")
            elif entry.speaker in material.heard:
                heard.update(alignment.phones)


def findings(material: Material) -> Iterator[Finding]:
    """Those of one kind come together, and those that need no alignment come first."""
    for part in material.corpus.parts + material.noises.parts:
        for own in (recording for recording in part.recordings() if recording.problem):
            why = own.problem.removeprefix(f"{own.entry.path}: ")
            yield Finding("missing_audio", own.entry.name, why)
    yield from (Finding("both_sides", speaker) for speaker in material.on_both_sides)
    yield from _unaligned(material, heard := Counter[int]())
    for number, phone in enumerate(material.language.phones, 1):
        if heard[number] < _RARE:
            yield Finding(
                "uncovered_phone", material.language.symbol(phone), f"{heard[number]} times"
            )


def summarise(material: Material) -> dict[str, int]:
    """Log the first few findings of each kind, and count them all."""
    counts = Counter[str]()
    for finding in findings(material):
        counts[finding.kind] += 1
        if counts[finding.kind] == 1:
            log.warning("%s:", KINDS[finding.kind])
        if counts[finding.kind] <= _SHOWN:
            log.warning("  %s", finding)
    if max(counts.values(), default=0) > _SHOWN:
        log.warning("`idas train --check` lists all %d findings", counts.total())
    return dict(counts)
