"""Importing files into a directory, and undoing that. Each is one transaction."""

import gc
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, Index, delete, func, insert, select, update
from tqdm import tqdm

from idas.directory.cleaning import clean
from idas.directory.database import open_database, read_settings, sqlite_file, writing
from idas.directory.directory import Directory, cache_slot
from idas.directory.importers import read_sources
from idas.directory.listing import KINDS, DirectoryError
from idas.directory.merging import Merger
from idas.directory.names import Customs, customs
from idas.directory.schema import audit, history, listing_indexes, listings, respellings
from idas.directory.summary import Summary
from idas.directory.writer import Writer, batches, log_action, next_listing, set_setting
from idas.recognition.sounds import cached_sounds
from idas.tables import TableError
from lexicon.language import load_language
from lexicon.text import words


@dataclass(frozen=True)
class ImportOptions:
    encoding: str = "utf-8-sig"
    columns: Mapping[str, str] = field(default_factory=dict)  # From a file's header to ours.
    replace: bool = False  # Remove the listings that the files lack.
    relist: bool = False  # Let the files list again what is unlisted.
    private_consent: bool = False  # Record consent where the files do not refuse it.
    dry_run: bool = False
    who: str = ""  # For the audit trail.


def _customs(connection: Connection, language: str | None = None) -> Customs:
    stored = read_settings(connection).get("language")
    if not stored and not language:
        raise DirectoryError("a new directory needs a language")
    if stored and language and stored != language:
        raise DirectoryError(f"the directory's language is {stored}, not {language}")
    if language and not stored:
        set_setting(connection, "language", language)
        set_setting(connection, "id")
    return customs(load_language(stored or language or ""))


def _build(indexes: list[Index], writer: Writer, dry_run: bool) -> None:
    """The names are pronounced, into the cache, while the database sorts on another core."""
    own_id = read_settings(writer.connection)["id"]
    with ThreadPoolExecutor(1) as pool:
        built = pool.map(lambda index: index.create(writer.connection), indexes)
        for kind in () if dry_run else KINDS:
            if texts := writer.spoken(kind):
                cached_sounds(texts, writer.customs.language, cache_slot(own_id, kind))
        list(built)


def _load(
    connection: Connection, files: Sequence[Path], language: str | None, options: ImportOptions
) -> tuple[Summary, set[str]]:
    writer, summary = Writer(connection, _customs(connection, language)), Summary()
    last = connection.scalar(select(func.max(listings.c.id)))
    first = next_id = next_listing(connection)
    names = ", ".join(file.name for file in files)
    audit_id = log_action(connection, "import", names, first, options.who)
    # Indexes are far quicker to build at the end than to keep up row by row.
    indexes = [] if last else listing_indexes()
    for index in indexes:
        index.drop(connection)
    stated: list[set[str]] = []
    with tqdm(desc="Importing", unit=" rows", disable=None, delay=1) as progress:
        for file in files:
            added = summary.added
            for source in read_sources(file, options.encoding, options.columns):
                summary.start_file(base := next_id, source.label)
                summary.ignored_columns += [
                    c for c in source.ignored if c not in summary.ignored_columns
                ]
                stated.append(set())
                for batch in source.batches:
                    batch["id"] = [base + line for line in batch.pop("line")]
                    next_id = batch["id"][-1] + 1
                    progress.update(len(batch["id"]))
                    columns = clean(batch, writer.customs, summary, options.private_consent)
                    stated[-1] |= set(columns)
                    if columns["id"]:
                        writer.append(columns)
                        summary.added += len(columns["id"])
                next_id += 1
            if summary.added == added:
                cause = (
                    f" ({summary.notes[-1].where}: {summary.notes[-1].reason})"
                    if summary.notes
                    else ""
                )
                raise TableError(f"{file}: holds no listings{cause}")
    if indexes:
        _build(indexes, writer, options.dry_run)
    merger = Merger(
        writer,
        first,
        audit_id,
        lambda row: stated[summary.file_of(row)],
        summary,
        options.relist,
        not last,
    )
    merger.merge()
    if options.replace:
        merger.remove_the_rest()
    return summary, writer.finish()


def _compile(database: str | Path, kinds: set[str]) -> None:
    with Directory(database) as directory:
        for kind in kinds:
            directory.index(kind).compile()


def _opened(stack: ExitStack, database: str | Path, create: bool = False) -> Engine:
    engine = open_database(database, create)
    stack.callback(engine.dispose)
    return engine


def import_files(
    files: Sequence[str | Path],
    database: str | Path,
    language: str | None = None,
    options: ImportOptions | None = None,
) -> Summary:
    """Load listings from files of any supported kind. On any error the directory is unchanged."""
    options, path = options or ImportOptions(), sqlite_file(database)
    with ExitStack() as stack:
        if gc.isenabled():
            # Millions of short-lived rows set the collector off, which doubles the time.
            stack.callback(gc.enable)
            gc.disable()
        if options.dry_run and path and not path.exists():
            database = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "trial.db"
        with writing(engine := _opened(stack, database, create=True)) as connection:
            summary, changed = _load(connection, list(map(Path, files)), language, options)
            if options.dry_run:
                connection.rollback()
                return summary
            if engine.name == "postgresql":
                connection.exec_driver_sql("ANALYZE listings, names, forms, other_names")
        _compile(database, changed)
    return summary


def last_change(connection: Connection) -> Any:
    """The entry in the audit trail that an undo would take back, if any."""
    undoable = select(audit).where(audit.c.first_listing > 0)
    return max(connection.execute(undoable), key=lambda entry: entry.id, default=None)


def undo_import(database: str | Path, who: str = "", expected: int | None = None) -> str:
    """Take back the latest import or edit, and say which. What it hid stays hidden.

    With `expected`, only if that is still its id in the audit trail.
    """
    with ExitStack() as stack, writing(_opened(stack, database)) as connection:
        if (entry := last_change(connection)) and expected not in (None, entry.id):
            raise DirectoryError("somebody else has changed the directory meanwhile")
        if not entry:
            raise DirectoryError("there is no import to undo")
        writer, own = Writer(connection, _customs(connection)), history.c.audit_id == entry.id

        records = writer.records
        added = select(listings.c.id).where(
            listings.c.id >= entry.first_listing, ~listings.c.unlisted
        )
        for batch in batches(connection.scalars(added).all()):
            writer.remove(records(listings, listings.c.id.in_(batch)))
        for batch in batches(connection.scalars(select(history.c.id).where(own)).all()):
            current = {
                record["id"]: record for record in records(listings, listings.c.id.in_(batch))
            }
            earlier = records(history, own, history.c.id.in_(batch))
            for record in earlier:
                now = current.get(record["id"], record)
                record["unlisted"] |= now["unlisted"]
                if now["private_phone"] in ("", record["private_phone"]):
                    record["private_consent"] &= now["private_consent"]
            writer.remove(list(current.values()))
            writer.put(earlier)
        connection.execute(delete(history).where(own))
        connection.execute(update(audit).where(audit.c.id == entry.id).values(first_listing=None))
        log_action(connection, "undo", entry.detail, who=who)
        changed = writer.finish()
    _compile(database, changed)
    return f"{entry.action} ({entry.detail})"


def respell(database: str | Path, name: str, respelling: str, who: str = "") -> None:
    """Say a name as `respelling` reads, such as Nguyen as "win". A blank one takes that back."""
    with ExitStack() as stack, writing(_opened(stack, database)) as connection:
        rules = _customs(connection)
        if not (key := rules.key(name)) or (respelling and not words(respelling, rules.language)):
            raise DirectoryError("a name and its respelling both need letters")
        connection.execute(delete(respellings).where(respellings.c.key == key))
        if respelling:
            connection.execute(insert(respellings).values(key=key, respelling=respelling))
        log_action(connection, "respell", f"{name}: {respelling}", who=who)
        for kind in KINDS:
            set_setting(connection, f"revision {kind}")
