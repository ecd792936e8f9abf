import shutil

import pytest
import soxr

from idas import Directory, demo, import_files
from idas.desk.log import CallLog
from idas.desk.records import CallRecord, Turn
from idas.recognition.bundle import SHIPPED, Bundle
from idas.recognition.lists import read_names

NAMES = list(read_names(demo.FOLDER / "es" / "surnames.csv"))


@pytest.fixture
def adapt(tmp_path, write, speak, run):
    """Logs a call for each name, said at `speed`, and adapts the shipped model to them."""
    listings = write(
        "surname,phone\n" + "".join(f"{name},{n + 100}\n" for n, name in enumerate(NAMES))
    )
    import_files([listings], db := tmp_path / "directory.db", "es")
    live = shutil.copytree(SHIPPED / "es-classic", tmp_path / "live")

    def adapt(speed, names):
        calls = []
        for number, name in enumerate(names):
            turn = Turn(
                "say", "surname", "", 1.0, soxr.resample(speak(name, "es"), 8000 * speed, 8000)
            )
            event = {"event": "item", "item": "surname", "name": name, "turn": 1, "rung": "first"}
            calls.append(CallRecord(f"call {number}", "sip", "", turns=[turn], events=[event]))
        with Directory(db) as directory:
            for call in calls:
                CallLog(directory.engine).store(call, 30, True)
        (work := tmp_path / "work").mkdir()
        result = run(
            "adapt", "--db", db, "--model", live, "--excerpts=300", "--jobs=1", "--work", work
        )
        assert not any(work.iterdir())
        return *result, live

    return adapt


def test_voices_that_the_model_gets_wrong_lead_to_a_promotion_that_can_be_undone(adapt, run):
    status, (line,), _, live = adapt(1.5, NAMES * 2)
    assert (status, line["promoted"]) == (0, True), line
    assert line["errors"][1] < line["errors"][0] / 2
    assert line["held_back"] + line["speakers"] <= 2 * len(NAMES)
    assert "adapted" in Bundle.load(live).training
    run("rollback", live, json_lines=False)
    assert (live / "acoustic.npz").read_bytes() == (
        SHIPPED / "es-classic" / "acoustic.npz"
    ).read_bytes()


def test_a_model_that_is_no_better_changes_nothing(adapt):
    status, (line,), _, live = adapt(1.0, NAMES[:16])
    assert (status, line["promoted"]) == (0, False)
    assert "adapted" not in Bundle.load(live).training and not (live / "earlier").exists()


def test_an_empty_log_is_said_to_be_so(adapt):
    status, _, err, _ = adapt(1.0, [])
    assert (status, "too few recordings" in err) == (1, True)
