"""Trial sets: recordings whose answers are known."""

from dataclasses import dataclass
from pathlib import Path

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
