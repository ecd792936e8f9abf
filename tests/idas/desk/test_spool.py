import numpy as np

from idas import Directory
from idas.desk.log import CallLog
from idas.desk.records import CallRecord, Turn
from idas.desk.spool import Spool
from idas.settings import Calls


def test_only_calls_that_no_node_has_are_logged_and_once(load, db, tmp_path, monkeypatch):
    monkeypatch.setattr("idas.desk.spool.user_state_path", lambda name: tmp_path)
    load("surname,phone\nBaker,101")
    turns = [Turn(topic, "", "", 1.0, np.ones(800, "f") / 9) for topic in ("say", "record")]
    live, orphan = (CallRecord(name, "sip", "", turns=turns) for name in ("live", "orphan"))
    with Directory(db) as directory:
        log = CallLog(directory.engine)
        own, killed, other = (Spool(log, Calls(keep_audio=False)) for _ in range(3))
        own.keep(live)
        killed.keep(orphan)
        killed._held.pop("orphan").release()
        next(tmp_path.glob("calls/*/live.call1")).with_stem("junk").write_bytes(b"junk")
        other.flush()
        assert ([call["id"] for call in log.recent()], list(log.audio("orphan"))) == (
            ["orphan"],
            [2],
        )
        own.finish(live)
        other.flush()
        assert (len(log.recent()), other.is_waiting) == (2, False)
