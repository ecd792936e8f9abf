"""Trial sets: recordings whose answers are known."""

from dataclasses import dataclass
from pathlib import Path

from idas.recognition.lists import read_names
from idas.recognition.vocabulary import Vocabulary
from idas.tables import TableError, read_table


@dataclass(frozen=True)
class Trial:
    path: Path
    speaker: str
    answer: str
    homophones: tuple[str, ...]

    @property
    def answers(self) -> tuple[str, ...]:
        return self.answer, *self.homophones

    def is_right(self, name: str | None) -> bool:
        return name is not None and name.casefold() in map(str.casefold, self.answers)


def read_trials(path: Path) -> list[Trial]:
    """Columns `path` and `answer`, and optionally `speaker` and `homophones` (split by `|`)."""
    columns, trials = ("path", "speaker", "answer", "homophones"), []
    for line, row in read_table(path, columns, ("path", "answer")):
        if not row["path"] or not row["answer"]:
            raise TableError(f"{path}, line {line}: a trial needs both a path and an answer")
        homophones = tuple(filter(None, map(str.strip, row["homophones"].split("|"))))
        trials.append(Trial(path.parent / row["path"], row["speaker"], row["answer"], homophones))
    if not trials:
        raise TableError(f"{path}: holds no trials")
    return trials


@dataclass(frozen=True)
class TrialSet:
    name: str
    trials: list[Trial]
    vocabulary: Vocabulary

    @classmethod
    def load(cls, folder: Path, language: str) -> "TrialSet":
        """With no `names.txt`, the list is just the answers."""
        trials, listed = read_trials(folder / "trials.csv"), folder / "names.txt"
        names = read_names(listed) if listed.exists() else [trial.answer for trial in trials]
        return cls(folder.resolve().name, trials, Vocabulary(names, language))

    def right(self, trial: Trial) -> list[int]:
        """The list's numbers for the answer and its homophones."""
        return [n for name in trial.answers if (n := self.vocabulary.number(name)) is not None]
