import base64
import json
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

from idas.api.server import LARGEST_REQUEST
from idas.desk.audit import Audit
from idas.desk.records import to_flac
from idas.desk.tokens import Tokens
from idas.routing.examples import Example
from idas.routing.training import train
from tests.serving import Server

LISTINGS = """surname,first_name,phone,private_phone,unlisted
Henderson,Margaret,4172,555 0188,
Kowalski,Susan,9010,,
Hidden,Harry,4199,,yes
"""
SETTINGS = '[routing]\nmodel = "routes"\n[routing.routes]\ncards = "201"\nbills = "202"\n'
EXAMPLES = {"cards": ("I lost my card", "a new card"), "bills": ("pay my bill", "the last bill")}


@pytest.fixture(scope="module")
def node(tmp_path_factory, recognizer):
    recognizer("en", "neural")  # A router that learned from text transcribes speech.
    folder = tmp_path_factory.mktemp("api")
    examples = [Example(text, route) for route, texts in EXAMPLES.items() for text in texts]
    train(examples, "en", profile="classic").save(folder / "routes")
    with Server(folder, LISTINGS, SETTINGS, "--profile=classic") as server:
        tokens = Tokens(server.directory.engine)
        server.tokens = {name: tokens.add(name, name == "edit") for name in ("read", "edit")}
        yield server


@pytest.fixture
def api(node):
    def api(method, path, body=None, token="edit", **headers):
        headers["Authorization"] = f"Bearer {node.tokens.get(token, token)}"
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"{node.url}/api/v1{path}", data, headers, method=method)
        try:
            reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, json.load(reply)

    return api


def test_recognition_lookup_and_routing(api, speak):
    audio = base64.b64encode(to_flac(speak("Kowalski"))).decode()
    for among in ("surname", ["Smith", "Kowalski"]):
        status, found = api("POST", "/recognize", {"audio": audio, "among": among}, "read")
        names = [candidate["name"] for candidate in found["candidates"]]
        assert (status, names[0], "Hidden" in names) == (200, "Kowalski", False)
    assert api("GET", "/listings?surname=kowalsky")[1]["entries"][0]["listing"]["phone"] == "9010"
    assert api("POST", "/route", {"text": "my card is lost"})[1]["route"] == "cards"
    assert "not audio" in api("POST", "/recognize", {"audio": "AAAA", "among": "city"})[1]["error"]


def test_no_token_reaches_a_hidden_number(api):
    (margaret,) = api("GET", "/listings?surname=Henderson")[1]["entries"]
    own, hidden = f"/listings/{margaret['id']}", f"/listings/{margaret['id'] + 2}"
    replies = [
        api("GET", "/listings?surname=Hidden"),
        api("GET", hidden),
        api("PATCH", hidden, {"unlisted": False}),
        api("DELETE", hidden),
        api("PATCH", own, {"private_consent": True}),
        api("PATCH", own, {"room": "12"}),
        api("GET", own),
    ]
    assert [status for status, _ in replies] == [200, 404, 404, 404, 422, 200, 200]
    assert "4199" not in str(replies) and "0188" not in str(replies) and "'12'" in str(replies)


def test_changes_need_the_right_token_and_are_audited(api, node):
    new = {"surname": "Novak", "phone": "77"}
    assert [api("POST", "/listings", new, token)[0] for token in ("wrong", "read")] == [401, 403]
    assert api("POST", "/listings", new, **{"X-Forwarded-For": "192.0.2.1"})[0] == 403
    path = f"/listings/{api('POST', '/listings', new)[1]['id']}"
    assert node.directory.lookup(surname="Novak")[0].phone == "77"
    assert (api("DELETE", path)[0], node.directory.lookup(surname="Novak")) == (200, [])
    assert Audit(node.directory.engine).entries("Novak", "remove", 1)[0].who == "edit (token)"
    secret = (tokens := Tokens(node.directory.engine)).add("brief", False)
    tokens.remove("brief")
    assert api("GET", "/listings?surname=Novak", token=secret)[0] == 401


def test_a_request_that_is_too_large_is_refused_unread(api):
    assert (
        api("POST", "/route", {"text": "a"}, **{"Content-Length": str(LARGEST_REQUEST + 1)})[0]
        == 413
    )


def test_it_keeps_to_its_description(node, tmp_path):
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"]
    command += ["run", f"{node.url}/api/v1/openapi.json", "--seed=0", "--max-examples=15"]
    command += ["-H", f"Authorization: Bearer {node.tokens['edit']}", "--phases=coverage,fuzzing"]
    # A schema cannot say that bytes are audio, or that a listing needs a name.
    command += ["--checks=all", "--exclude-checks=positive_data_acceptance"]
    refusals = (
        "[checks.negative_data_rejection]\nexpected-statuses = [400, 401, 404, 405, 413, 422]"
    )
    (tmp_path / "schemathesis.toml").write_text(refusals)
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
