import csv
import io
import re

import pytest

from idas.cli.main import main
from idas.recognition.training.corpus import read_corpus

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture
def ana(console):
    return console.signed_in("ana")


def trail(console):
    return [(e.who, e.action, e.detail) for e in console.backend.audit.entries("", "", 100)]


def form_of(client, **query):
    """The first listing found: its address, and its form's fields."""
    path = re.search(r'href="(/directory/\d+)"', client.get("/directory", query_string=query).text)[
        1
    ]
    form = client.get(path).text.split('autocomplete="off">')[1].split("</form>")[0]
    return path, dict(re.findall(r'name="(\w+)" value="(.*?)"', form))


def test_calls_are_searched_replayed_exported_and_erased(console, ana, a_call):
    for call in (a_call("a", name=SCRIPT, caller="=SUM(A1)"), a_call("b", "answered", "Muñoz")):
        console.backend.call_log.store(call, 30, True)

    def found(**query):
        return re.findall(r'href="/calls/(\w)"', ana.get("/calls", query_string=query).text)

    assert found() == ["b", "a"]
    assert found(text="MUNOZ") == found(text="555-0100") == found(outcome="answered") == ["b"]
    assert found(to="2020-01-01") == []
    for path in ("/calls", "/calls/a", "/follow-ups", "/figures", "/directory?city=Boston"):
        assert SCRIPT not in (page := ana.get(path).text) and "&lt;script&gt;" in page, path
    rows = list(csv.DictReader(io.StringIO(ana.get("/calls.csv").data.decode("utf-8-sig"))))
    assert [(r["id"], r["caller"]) for r in rows] == [("b", "617 555 0100"), ("a", "'=SUM(A1)")]
    assert ana.get("/calls/b/audio/1").data.startswith(b"fLaC")
    ana.send("/calls/b/erase")
    assert ana.get("/calls/b/audio/1").status_code == 404
    assert "Muñoz" not in ana.get("/figures").text
    assert trail(console)[:2] == [("ana", "call_erased", "b"), ("ana", "listened", "b #1")]


def test_operators_follow_up_what_was_not_served(console, a_call):
    for call in (a_call("a"), a_call("b", "message"), a_call("c", "answered")):
        console.backend.call_log.store(call, 30, True)
    bob = console.signed_in("bob", "operator")
    bob.send("/calls/a/follow-up", done="true")
    listed = [bob.get(f"/follow-ups?show={shown}").text for shown in ("", "done")]
    assert [re.findall(r'href="/calls/(\w)"', page) for page in listed] == [["b"], ["a"]]
    assert [bob.get(f"/calls/{n}/audio/1").status_code for n in "bc"] == [200, 403]


def test_corrections_become_a_training_manifest(console, db, a_call, tmp_path):
    console.backend.call_log.store(a_call("a", name="Muñoz"), 30, True)
    console.backend.call_log.store(a_call("b"), 30, False)
    assert main(["corrections", f"--db={db}", f"--out={tmp_path / 'out'}"]) == 0
    (utterance,) = read_corpus([tmp_path / "out" / "manifest.csv"], tmp_path).parts[0].utterances()
    assert (utterance.entry.text, len(utterance.pcm)) == ("Muñoz", 4000)


def test_an_edit_takes_effect_is_audited_and_can_be_undone(console, ana):
    directory, (path, fields) = console.backend.directory, form_of(ana, surname="Kowalsky")
    assert ana.send(path, **fields | {"surname": "Novak"}).status_code == 303
    assert (directory.complete("surname", "nov"), directory.lookup(surname="Kowalski")) == (
        ["Novak"],
        [],
    )
    assert ("ana", "edit", "Susan Novak: surname") in trail(console)
    assert "somebody else" in ana.send(path, **fields | {"phone": "1"}).text
    change = re.search(r'name="change" value="(\d+)"', ana.get("/directory/uploads").text)[1]
    for _ in range(2):  # The second must not go on to undo the import.
        ana.send("/directory/uploads/undo", change=change)
    assert directory.lookup(surname="Kowalski")[0].phone == "9010"


def test_privacy_is_set_and_what_is_private_is_seen_only_with_an_audit(console, ana):
    directory = console.backend.directory
    path, fields = form_of(ana, surname="Hidden")
    assert (fields["phone"], trail(console)[0][:2]) == ("4199", ("ana", "viewed_private"))
    assert "is kept" in ana.send(path, **fields, remove="").text
    assert "edit that one" in ana.send("/directory/new", **fields | {"street": ""}).text
    assert directory.lookup(surname="Hidden") == []
    path, fields = form_of(ana, surname="Hendricks")
    ana.send(path, **fields, private_consent="on")
    assert directory.lookup(surname="Hendricks")[0].private_phone == "555 0188"
    ana.send(path, **form_of(ana, surname="Hendricks")[1], unlisted="on")
    assert "Hendricks" not in directory.complete("surname", "hen")


def test_a_pronunciation_is_heard_and_fixed(console, ana):
    assert ana.get("/directory/speech?text=Kowalski").data.startswith(b"fLaC")
    ana.send("/directory/pronunciations", name="Kowalski", respelling="kovalskee")
    assert list(console.backend.directory.respellings().values()) == ["kovalskee"]
    assert trail(console)[0] == ("ana", "respell", "Kowalski: kovalskee")


def test_an_upload_changes_nothing_until_its_preview_is_accepted(console, ana):
    directory = console.backend.directory

    def page(path):
        for upload in console.backend.staging.uploads.values():
            upload.job.exception()
        return ana.get(path).text

    def upload(text):
        file = io.BytesIO(text.encode()), "../staff list.csv"
        return ana.send("/directory/uploads", file=file, encoding="utf-8-sig").location

    assert "changed. staff_list.csv, line 2: unlisted is" in (
        shown := page(upload("surname,unlisted\nA,eh\n"))
    )
    assert "idas-upload" not in shown
    path = upload("Last Name;Phone\nNovak;77\n;\n")
    assert "<dt>Added</dt><dd>1</dd>" in page(path)
    assert directory.lookup(surname="Novak") == []
    ana.send(path)
    assert "Imported." in page(path)
    assert directory.lookup(surname="Novak")[0].phone == "77"
    assert trail(console)[0] == ("ana", "import", "staff_list.csv")
