from idas import Directory
from idas.desk.log import CallLog
from idas.desk.records import CallRecord


def test_examples_are_found_and_go_with_their_call(db, load):
    load("surname,phone\nBaker,4173\n")
    example = {"event": "example", "route": "billing", "text": "¿cuánto debo?", "turn": 1}
    with Directory(db) as directory:
        log = CallLog(directory.engine)
        log.store(CallRecord("a", "sip", "", events=[example]), 30, True)
        log.store(CallRecord("b", "sip", "", events=[{"event": "example"}]), 30, True)
        assert list(log.route_examples()) == [("a", example, None)]
        log.erase("a")
        assert not list(log.route_examples())
