from datetime import UTC

import numpy as np
import pytest

from idas import Directory, import_files
from idas.desk.accounts import Accounts
from idas.desk.log import CallLog
from idas.desk.records import CallRecord, Turn
from idas.directory.backup import back_up, restore
from idas.directory.imports import ImportOptions, respell, undo_import

HEADER = "surname,phone,private_phone,private_consent,unlisted\n"
BEFORE = (
    HEADER + "Baker,101,555 0101,yes,\nMiller,102,,,\nNovak,103,,,\n"
    "Hidden,104,,,yes\nNg,105,555 0105,yes,\n"
)


def numbers(directory):
    names = "Baker", "Miller", "Novak", "Hidden", "Ng"
    return [
        n
        for name in names
        for x in directory.lookup(surname=name)
        if x.surname == name
        for n in x.numbers
    ]


def fill(database, write):
    import_files([write(BEFORE)], database, "en")
    respell(database, "Ng", "ing")
    call = CallRecord(
        "a", "sip", "", turns=[Turn("say", "surname", "", 1.0, np.ones(800, "f") / 9)]
    )
    with Directory(database) as directory:
        CallLog(directory.engine).store(call, 30, True)
        Accounts(directory.engine).add("ana", "operator")
    return call


@pytest.mark.parametrize("onward", [True, False])
def test_everything_comes_back_in_either_kind_of_database(db, tmp_path, write, onward):
    source, target = (db, tmp_path / "new.db") if onward else (tmp_path / "old.db", db)
    call = fill(source, write)
    back_up(source, copy := tmp_path / "backup.db")
    assert (copy.stat().st_mode & 0o077, restore(copy, target)) == (0, None)
    with Directory(target) as directory:
        assert numbers(directory) == ["101", "555 0101", "102", "103", "105", "555 0105"]
        (logged,) = (log := CallLog(directory.engine)).recent()
        started = logged["started"].replace(tzinfo=logged["started"].tzinfo or UTC)
        assert (started, len(logged["turns"]), list(log.audio("a"))) == (call.started, 1, [1])
        assert (directory.respellings(), Accounts(directory.engine).all()[0].name) == (
            {"NG": "ing"},
            "ana",
        )
        Accounts(directory.engine).add("bob", "operator")


def test_a_live_directory_gets_its_listings_back_but_hides_what_was_hidden_since(
    db, tmp_path, write
):
    fill(db, write)
    with Directory(db) as live:
        back_up(db, copy := tmp_path / "backup.db")
        later = HEADER + "Baker,999,555 0101,no,\nMiller,102,,,yes\n"
        import_files([write(later)], db, "en", ImportOptions(replace=True))
        assert numbers(live) == ["999"]
        restore(copy, db)
        assert numbers(live) == ["101", "103", "105", "555 0105"]
        assert len(CallLog(live.engine).recent()) == 1
        undo_import(db)
        assert numbers(live) == ["999"]


def test_a_cut_backup_changes_nothing_and_none_is_overwritten(tmp_path, write):
    fill(db := tmp_path / "live.db", write)
    back_up(db, copy := tmp_path / "backup.db")
    with pytest.raises(ValueError, match="exists already"):
        back_up(db, copy)
    copy.write_bytes(copy.read_bytes()[: copy.stat().st_size // 2])
    with pytest.raises(ValueError, match=r"backup\.db: not a backup that can be used"):
        restore(copy, db)
    with Directory(db) as directory:
        assert len(numbers(directory)) == 6
