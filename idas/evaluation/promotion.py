"""Adapts a model, and tests it against the old one on speech that was held back."""

import csv
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from acoustic.audio import RATE
from idas.cache import digest
from idas.desk.log import CallLog
from idas.directory.directory import Directory
from idas.directory.listing import ITEMS
from idas.evaluation.figures import Paired
from idas.progress import progress
from idas.recognition.bundle import Bundle
from idas.recognition.recognizer import Audio, Recognizer
from idas.recognition.training.adaptation import adapt
from idas.recognition.training.material import Material
from idas.recognition.training.net import require_torch
from idas.recognition.training.recipe import Recipe, Sizes
from idas.recognition.training.trainer import padded
from idas.recognition.vocabulary import Vocabulary

SIZES = {
    "neural": Sizes(2000, 2, 2, epochs=4, checks=200),
    "classic": Sizes(8000, 2, 2, checks=1000),
}
ONE_IN = 4  # Speakers, or callers, held back.
LINE = 0.5  # Recordings of calls have been through a line already.
MOST_CALLS = 5000
_MOST_QUESTIONS = 2000


@dataclass(frozen=True)
class Question:
    audio: Audio
    vocabulary: Vocabulary
    answer: str


@dataclass(frozen=True)
class Marks:
    right: list[bool]
    safe: list[bool]  # No wrong answer was accepted.


@dataclass(frozen=True)
class Verdict:
    candidate: Bundle
    before: Marks
    after: Marks

    @property
    def accuracy(self) -> Paired:
        return Paired.of(self.before.right, self.after.right)

    @property
    def safety(self) -> Paired:
        return Paired.of(self.before.safe, self.after.safe)

    @property
    def is_better(self) -> bool:
        return self.accuracy.verdict == "better" and self.safety.verdict != "worse"


def from_calls(directory: Directory, folder: Path) -> list[Question]:
    """Write a manifest of the names that calls settled on, and return those that are held back.

    A caller is always on the same side, so no later test is on speech that was learned from.
    """
    call_log, rows, questions = CallLog(directory.engine), [], []
    for call in call_log.recent(MOST_CALLS):
        named = (e for e in call["events"] if e["event"] in ("item", "correction"))
        settled = {e["turn"]: e for e in named if e.get("turn") and e.get("name") and e.get("item")}
        caller = call["caller"] if any(map(str.isdigit, call["caller"])) else call["id"]
        for turn, flac in call_log.audio(call["id"]).items() if settled else ():
            if event := settled.get(turn):
                (path := folder / f"{digest(call['id'], turn)}.flac").write_bytes(flac)
                if zlib.crc32(caller.encode()) % ONE_IN:
                    rows.append((path.name, digest(caller), event["name"]))
                elif event["item"] in ITEMS and len(index := directory.index(event["item"])):
                    questions.append(Question(path, index.vocabulary, event["name"]))
    questions = [q for q in questions if q.vocabulary.number(q.answer) is not None]
    if not rows or not questions:
        raise ValueError(
            f"the call log has too few recordings of settled names: {len(rows)} to learn from, "
            f"and {len(questions)} to test on"
        )
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("path", "speaker", "text"), *rows])
    return questions[:_MOST_QUESTIONS]


def _held_back_words(material: Material) -> list[Question]:
    if not (words := list(material.checking.words(_MOST_QUESTIONS, material.recipe.seed))):
        raise ValueError(
            f"no speech is held back to test on: give {ONE_IN} speakers or more, or --dev"
        )
    language = material.language
    names = Vocabulary(padded((word.text for word in words), language), language.code)
    return [Question((word.samples, RATE), names, word.text) for word in words]


def mark(recognizer: Recognizer, questions: Sequence[Question]) -> Marks:
    def marked() -> Iterator[tuple[bool, bool]]:
        for question in progress(questions, "Testing", len(questions)):
            names = question.vocabulary
            result = recognizer.recognize(question.audio, names, 1)
            right = names.number(result.best or "") in names.homophones(question.answer)
            yield right, right or not result.accepted

    return Marks(*map(list, zip(*marked(), strict=True)))


def try_adapting(
    current: Recognizer, recipe: Recipe, questions: Sequence[Question] = ()
) -> Verdict:
    """With no `questions`, the test is on single words of held-out speakers, against 10,000."""
    if current.bundle.profile == "neural":
        require_torch()
    material = Material(recipe, current.bundle.acoustic, ONE_IN)
    questions = questions or _held_back_words(material)
    candidate = adapt(current.bundle, material)
    with tempfile.TemporaryDirectory() as work:
        candidate.install(folder := Path(work) / "model")
        new = Recognizer(recipe.language, None, folder, recipe.encoder)
    return Verdict(candidate, mark(current, questions), mark(new, questions))
