import subprocess
import sys
import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from idas.desk.schema import calls
from idas.directory.database import open_database
from idas.directory.imports import undo_import
from idas.directory.schema import listing_indexes

HEAD = "surname,first_name,street,phone\n"
FAMILY = HEAD + "Reed,Ann,1 Oak St,101\nReed,Bob,1 Oak St,102\n"


def counts(summary):
    return summary.added, summary.changed, summary.unchanged, summary.removed


def test_the_migrations_give_the_schema(db):
    engine = open_database(db, create=True)
    with engine.connect() as connection:
        assert len(listing_indexes()) == 6
        assert compare_metadata(MigrationContext.configure(connection), calls.metadata) == []
    engine.dispose()


def test_importing_again_merges_on_name_and_address(load, find):
    load(FAMILY)
    summary = load(HEAD + "Reed,Ann,1 Oak St,101\nReed,Bob,1 Oak St,999\nReed,Cy,1 Oak St,103\n")
    assert counts(summary) == (1, 1, 1, 0)
    assert [(note.where[-6:], note.reason) for note in summary.notes] == [("line 3", "phone")]
    assert sorted(find(surname="Reed")) == ["101", "103", "999"]


def test_someone_who_moved_or_married_is_the_same_listing(load, find):
    load("id," + HEAD + "7,Reed,Ann,1 Oak St,101\n,Reed,Bob,1 Oak St,102\n")
    assert counts(load("id," + HEAD + "7,Hale,Ann,2 Elm St,555\n,Reed,Bob,9 Ash St,102\n")) == (
        0,
        2,
        0,
        0,
    )
    assert (find(surname="Hale"), find("street", surname="Reed")) == (["555"], ["9 Ash St"])


def test_a_new_branch_with_the_same_number_is_another_listing(load, find):
    for street in ("1 Oak St", "2 Elm St"):
        load(f"company,street,phone\nAcme,{street},101\n")
    assert sorted(find("street", company="Acme")) == ["1 Oak St", "2 Elm St"]


def test_two_files_that_both_number_their_rows_do_not_overwrite_each_other(load, find):
    load("id," + HEAD + "1,Reed,Ann,,101\n")
    load("id," + HEAD + "1,Hale,Bob,,202\n")
    assert find(surname="Reed") + find(surname="Hale") == ["101", "202"]


def test_namesakes_are_kept_apart_and_an_unclear_change_is_reported(load, find):
    assert load(HEAD + "Reed,Ann,,1\nReed,Ann,,2\nReed,Ann,,2\n").added == 2
    summary = load(HEAD + "Reed,Ann,,3\n", replace=True)
    assert (summary.ambiguous, sorted(find(surname="Reed"))) == (1, ["1", "2"])


def test_a_file_changes_only_the_columns_that_it_has(load, find):
    load("surname,phone,email\nReed,101,r@example.com\n")
    load("surname,phone\nReed,202\n")
    assert find("email", surname="Reed") == ["r@example.com"]


def test_replace_dry_run_and_undo(load, find, db):
    load(FAMILY)
    later = HEAD + "Reed,Ann,1 Oak St,900\nHale,Cy,,103\n"
    assert counts(load(later, replace=True, dry_run=True)) == (1, 1, 0, 1)
    assert find(surname="Reed") == ["101", "102"]
    load(later, replace=True)
    assert find(surname="Reed") == ["900"]
    undo_import(db)
    assert (sorted(find(surname="Reed")), find(surname="Hale")) == (["101", "102"], [])
    undo_import(db)
    with pytest.raises(ValueError, match="no import to undo"):
        undo_import(db)


def test_a_failed_import_changes_nothing(load, find):
    load(FAMILY)
    with pytest.raises(ValueError, match="line 3: unlisted is 'maybe'"):
        load("surname,phone,unlisted\nHale,1,\nKay,2,maybe\n", replace=True)
    with pytest.raises(ValueError, match="language is en"):
        load(FAMILY, "es")
    assert (find(surname="Reed"), find(surname="Hale")) == (["101", "102"], [])


STALLED_IMPORT = """
import pathlib, sys, time
from idas.directory import imports, writer
def stall(self):
    pathlib.Path(sys.argv[3]).touch()
    time.sleep(60)
writer.Writer.finish = stall
imports.import_files([sys.argv[1]], sys.argv[2], "en", imports.ImportOptions(replace=True))
"""


def test_lookups_go_on_during_an_import_and_a_kill_leaves_the_old_directory(
    load, find, db, write, tmp_path
):
    load(FAMILY)
    other, stalled = write(HEAD + "Hale,Cy,,103\n", "other.csv"), tmp_path / "stalled"
    with subprocess.Popen([sys.executable, "-c", STALLED_IMPORT, other, db, stalled]) as process:
        while not stalled.exists() and process.poll() is None:
            time.sleep(0.05)
        during = find(surname="Reed")
        process.kill()
    assert stalled.exists()
    assert during == find(surname="Reed") == ["101", "102"]
    assert load(HEAD + "Hale,Cy,,103\n").added == 1
