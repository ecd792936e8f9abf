"""What an import did."""

from bisect import bisect_right
from dataclasses import dataclass, field

MOST_NOTES = 10_000


@dataclass(frozen=True)
class Note:
    what: str
    where: str
    reason: str


@dataclass
class Summary:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: int = 0
    ambiguous: int = 0
    kept_unlisted: int = 0
    unlisted: int = 0  # Rows that the files mark so.
    private_numbers: int = 0  # Rows with a private number and no consent.
    ignored_columns: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # A new row's id is its file's first id plus its line number.
    _files: list[tuple[int, str]] = field(default_factory=list, repr=False)

    def start_file(self, first_id: int, label: str) -> None:
        self._files.append((first_id, label))

    def file_of(self, row_id: int) -> int:
        return bisect_right(self._files, row_id, key=lambda file: file[0]) - 1

    def where(self, row_id: int) -> str:
        first_id, label = self._files[self.file_of(row_id)]
        return f"{label} {row_id - first_id}"

    def note(self, what: str, row_id: int, reason: str) -> None:
        setattr(self, what, getattr(self, what) + 1)
        if len(self.notes) < MOST_NOTES:
            self.notes.append(Note(what, self.where(row_id), reason))
