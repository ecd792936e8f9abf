"""What any version stored opens whole. A new version of a format needs a file in `formats`."""

import gzip
import shutil
from pathlib import Path

import pytest

from idas import Directory, Recognizer, Router, Vocabulary
from idas.desk.accounts import Accounts
from idas.desk.log import CallLog
from idas.desk.tokens import Tokens
from idas.directory import editing, schema
from idas.directory.backup import restore
from idas.directory.imports import undo_import
from idas.recognition import bundle
from idas.routing import model

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, int(schema.VERSION) + 1))
@pytest.mark.parametrize("as_backup", [False, True])
def test_a_database(version, as_backup, tmp_path):
    (path := tmp_path / "old.db").write_bytes(
        gzip.decompress((FORMATS / f"directory-{version}.db.gz").read_bytes())
    )
    if as_backup:
        restore(path, path := tmp_path / "restored.db")
    with Directory(path) as directory:
        (margaret,) = directory.lookup(surname="Henderson", first_name="Maggie")
        assert (margaret.phone, margaret.private_phone, directory.lookup(surname="Hidden")) == (
            "4172",
            "",
            [],
        )
        assert editing.search(directory, {"surname": "Hidden"}, 1)[0].listing.phone == "4199"
        assert directory.respellings() == {"NGUYEN": "win"}
        log, engine = CallLog(directory.engine), directory.engine
        stored = (
            len(log.recent()),
            len(log.audio("a")),
            len(Accounts(engine).all()),
            len(Tokens(engine).all()),
        )
        assert stored == (version >= 2,) * 3 + (version >= 3,)
    assert undo_import(path).startswith("import")


@pytest.mark.parametrize("version", range(1, bundle.FORMAT + 1))
def test_a_bundle(version, tmp_path, speak):
    shutil.unpack_archive(FORMATS / f"bundle-{version}.zip", tmp_path)
    names = Vocabulary(["Martínez", "Rodríguez", "Sol"], "es")
    assert (
        Recognizer("es", model=tmp_path).recognize((speak("Martínez", "es"), 8000), names).best
        == "Martínez"
    )


@pytest.mark.parametrize("version", range(1, model.FORMAT + 1))
def test_a_routing_model(version, tmp_path):
    shutil.unpack_archive(FORMATS / f"routing-{version}.zip", tmp_path)
    assert Router(tmp_path).route("my card is lost").route == "cards"
