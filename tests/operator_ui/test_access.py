import re
from pathlib import Path

import pytest

import operator_ui
from idas.cli.main import main
from operator_ui.wording import LANGUAGES

pytestmark = pytest.mark.parametrize("db", ["sqlite"], indirect=True)
FOR_ANYONE = {"static", "access.sign_in", "access.welcome", "access.preferences"}
FOR_OPERATORS = {"access.home", "access.sign_out", "calls.follow_ups", "calls.follow_up"}


def requests(console):
    for rule in console.app.url_map.iter_rules():
        for method in rule.methods & {"GET", "POST"} if rule.endpoint not in FOR_ANYONE else ():
            yield rule.endpoint, method, re.sub("<.*?>", "1", rule.rule)


def test_every_page_needs_sign_in_and_its_role(console, a_call):
    console.backend.call_log.store(a_call("1", "answered"), 30, True)
    nobody, operator = console.client(), console.signed_in("ana", "operator")
    assert nobody.get("/").location == "/sign-in"
    for endpoint, method, path in requests(console):
        reply = nobody.get(path) if method == "GET" else nobody.send(path)
        assert reply.location.startswith("/sign-in"), path
        if not endpoint.startswith("desk.") and endpoint not in FOR_OPERATORS:
            reply = operator.get(path) if method == "GET" else operator.send(path)
            assert reply.status_code == 403, path


def test_no_form_works_without_its_token(console):
    client = console.signed_in("ana")
    for _, method, path in requests(console):
        assert method == "GET" or "form has expired" in client.post(path).text, path


def test_the_first_link_works_once_and_only_while_there_is_no_supervisor(console, password):
    accounts, client = console.backend.accounts, console.client()
    old, link = accounts.first_link(), accounts.first_link()
    assert client.get(f"/welcome/{old}").status_code == 404
    assert client.send("/sign-in", name="", password="").status_code == 401
    assert client.send(f"/welcome/{link}", name="Ana", password="a", again="a").status_code == 422
    client.send(f"/welcome/{link}", name="Ana", password=password, again=password)
    assert client.get("/").location == "/board"
    assert (client.get(f"/welcome/{link}").status_code, accounts.first_link()) == (404, None)
    assert password.encode() not in b"".join(
        path.read_bytes() for path in Path(console.backend.directory.location).parent.glob("*.db*")
    )


def test_sign_in_is_throttled_by_name(console, password):
    for name in ("ana", "bob"):
        console.signed_in(name)
    client = console.client()
    tries = [client.send("/sign-in", name=name, password="x") for name in ["ana", " ANA"] * 3]
    assert [reply.status_code for reply in tries] == [401] * 5 + [429]
    assert client.send("/sign-in", name="ana", password=password).status_code == 429
    reply = client.send("/sign-in?next=//example.com/", name="Bob", password=password)
    assert reply.location == "/example.com/"


def test_signing_out_resetting_and_removing_end_every_session(console, db, password, capsys):
    ana, bob, cy, copy = *map(console.signed_in, ("ana", "bob", "cy")), console.client()
    copy.set_cookie("idas", ana.get_cookie("idas").value)
    assert copy.get("/board").status_code == 200
    ana.send("/sign-out")
    assert main(["user", "reset", "bob", f"--db={db}"]) == 0
    link = capsys.readouterr().out.split("8080")[1].strip()
    assert [main(["user", "remove", "cy", f"--db={db}"]) for _ in range(2)] == [0, 1]
    assert [client.get("/board").status_code for client in (copy, bob, cy)] == [302] * 3
    assert bob.send("/sign-in", name="bob", password=password).status_code == 401
    assert bob.send(link, password=password, again=password).status_code == 303


def test_other_machines_need_https_and_get_secure_cookies(console):
    reply = console.client().get("/sign-in", base_url="https://idas.example.com")
    assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(reply.headers["Set-Cookie"].split("; "))
    assert "default-src 'self'" in reply.headers["Content-Security-Policy"]
    plain = console.client().get("/sign-in", base_url="http://idas.example.com").text
    assert ("HTTPS" in plain, 'type="password"' in plain) == (True, False)


def test_every_phrase_has_its_spanish(console):
    files = (
        p for p in Path(operator_ui.__file__).parent.rglob("*") if p.suffix in (".py", ".html")
    )
    marked = re.compile(r"""\b_\(\s*(["'])(.+?)\1""")
    used = {phrase for path in files for _, phrase in marked.findall(path.read_text("utf-8"))}
    assert used == set(LANGUAGES["es"]["phrases"])
    assert LANGUAGES["es"]["labels"].keys() == LANGUAGES["en"]["labels"].keys()
    assert (
        "Contraseña" in console.client().get("/sign-in", headers={"Accept-Language": "es-MX"}).text
    )
