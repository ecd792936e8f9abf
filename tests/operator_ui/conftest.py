import re
from types import SimpleNamespace

import numpy as np
import pytest

from idas import Directory
from idas.desk.records import CallRecord, Turn, to_flac
from idas.recognition.results import Candidate
from idas.settings import Operators
from operator_ui.app import create_app
from operator_ui.backend import Backend

PASSWORD = "a long enough password"
LISTINGS = """city,surname,first_name,street,phone,private_phone,unlisted
Boston,Henderson,Margaret,1 Oak Street,4172,,
Boston,Hendricks,Margaret,2 Oak Street,4173,555 0188,
Boston,Hidden,Margaret,3 Oak Street,4199,,yes
Boston,<script>alert(1)</script>,=SUM(A1),4 Oak Street,4174,,
Boston,Kowalski,Susan,5 Oak Street,9010,,
Denver,Anderson,Peter,6 Elm Street,5836,,
Denver,Henley,Margaret,7 Elm Street,5837,,
"""


@pytest.fixture(scope="session")
def listings():
    return LISTINGS


@pytest.fixture(scope="session")
def password():
    return PASSWORD


@pytest.fixture(scope="session")
def a_call():
    def a_call(call_id, outcome="abandoned", name="Hendricks", caller="617 555 0100"):
        tone = (0.3 * np.sin(np.arange(4000) / 3) * np.hanning(4000)).astype(np.float32)
        heard = [Candidate(name, 0.4, 0.4), Candidate("Henderson", 0.3, 0.3)]
        turn = Turn("say", "surname", "The last name?", 3.0, tone, "", name, candidates=heard)
        events = [
            {"event": "correction", "at": 5, "item": "surname", "name": name, "turn": 1},
            {"event": "item", "at": 6, "item": "surname"},
        ]
        events = [event | {"rung": "operator"} for event in events]
        return CallRecord(call_id, "sip", caller, outcome=outcome, turns=[turn], events=events)

    return a_call


@pytest.fixture
def console(db, load, speak):
    """The application without a server. `signed_in` gives a client that sends CSRF tokens."""
    load(LISTINGS)
    with Directory(db) as directory:
        backend = Backend(directory, Operators(), lambda text: to_flac(speak(text)))
        app = create_app(backend)

        def client():
            own = app.test_client()

            def send(path, **fields):
                token = re.search(r'name="csrf_token" value="(.*?)"', own.get("/sign-in").text)[1]
                return own.post(path, data={"csrf_token": token, **fields})

            own.send = send
            return own

        def signed_in(name, role="supervisor"):
            own, link = client(), backend.accounts.add(name, role)
            assert (
                own.send(f"/welcome/{link}", password=PASSWORD, again=PASSWORD).status_code == 303
            )
            return own

        yield SimpleNamespace(app=app, backend=backend, client=client, signed_in=signed_in)
        backend.staging.close()
        backend.audit.entries("", "", 1)
