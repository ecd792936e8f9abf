"""What every importer yields."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from idas.directory.listing import SEVERAL
from idas.directory.writer import Columns, batches

BATCH = 20_000  # Rows.


@dataclass(frozen=True)
class Source:
    """One table of raw text. Besides a listing's columns, a batch has `line` and may have:

    `source_id`; `name`, in full; `extension`; `listed` and `enabled`, as words for yes or no; and
    `skip`, the reason why the row is no listing.
    """

    label: str  # With a line number after it, this names a row.
    batches: Iterator[Columns]
    ignored: Sequence[str] = ()


def from_records(label: str, records: Iterable[Mapping[str, str]]) -> Source:
    """Records are numbered from 1, and all have the same keys."""

    def columns() -> Iterator[Columns]:
        for batch in batches(enumerate(records, 1), BATCH):
            values: Columns = {name: [record[name] for _, record in batch] for name in batch[0][1]}
            yield values | {"line": [number for number, _ in batch]}

    return Source(label, columns())


def several(values: Iterable[str]) -> str:
    return SEVERAL.join(dict.fromkeys(filter(None, map(str.strip, values))))
