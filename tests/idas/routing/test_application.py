import asyncio
import csv
from types import SimpleNamespace

import pytest

from idas import Directory, Keys, ScriptedLine, Service, import_files
from idas.cli.main import main
from idas.cli.routing import application
from idas.desk.log import CallLog
from idas.desk.operators import Verdict
from idas.routing.application import CallRouter
from idas.routing.router import Decision, Router
from idas.settings import load_settings
from idas.telephony.line import Transfer

SETTINGS = """
[operators]
number = "100"
[routing]
model = "model"
[routing.routes]
billing = "201"
refunds = "201"
repairs = { number = "202", name = "a repair" }
new_orders = { app = "orders.py" }
"""
LISTINGS = "surname,first_name,phone\nHenderson,Margaret,4172\nBaker,Bill,4173\n"


@pytest.fixture
def site(plain_router, write, tmp_path, recognizer, monkeypatch):
    monkeypatch.setattr(Router, "warm_up", lambda self: None)  # It would load Whisper.
    plain_router.save(tmp_path / "model")
    write("async def app(call):\n    await call.say('Orders.')\n", "orders.py")
    import_files([write(LISTINGS)], db := tmp_path / "directory.db", "en")
    with Directory(db) as directory:

        def dial(*script, chances=None, verdict=None, more="", result=Transfer.CONNECTED):
            """With `chances`, the router gives those. With `verdict`, an operator is there."""
            settings, tasks = load_settings(write(SETTINGS + more, "idas.toml")), []
            app = application(settings, recognizer(), directory)
            if chances is not None:
                best = next(iter(chances), None)
                decision = Decision(best, chances.get(best, 0), chances)
                router = SimpleNamespace(route=lambda _: decision, routes=plain_router.routes)
                app = CallRouter(lambda: router, settings.routing, app.apps)

            async def complete(task):
                tasks.append(task)
                return verdict if task.item else None

            desk = verdict and SimpleNamespace(is_staffed=lambda: True, complete=complete)
            service = Service(recognizer(), directory, settings, CallLog(directory.engine), desk)
            record = asyncio.run(service.answer(line := ScriptedLine(script, result), app))
            return SimpleNamespace(
                record=record, said=line.transcript, dialled=line.transfers, tasks=tasks
            )

        yield dial


def test_a_sure_request_is_transferred(site):
    call = site("I want to pay my invoice")
    assert (call.dialled, call.record.outcome, call.record.asked) == (["201"], "routed", "billing")


def test_a_route_may_lead_to_an_application(site):
    assert site("I want to buy a boiler").said[-1] == "Orders."


@pytest.mark.parametrize(
    ("answers", "number"),
    [
        (["a repair"], "202"),
        (["the first one"], "201"),
        (["eh", Keys("2")], "202"),
        (["neither"], "100"),
    ],
)
def test_torn_between_two_it_asks_which(site, answers, number):
    call = site("hm", *answers, chances={"billing": 0.5, "repairs": 0.45})
    assert "Is that about billing, or a repair?" in call.said
    assert call.dialled == [number]


def test_doubt_between_routes_to_one_number_needs_no_question(site):
    assert site("hm", chances={"billing": 0.5, "refunds": 0.45}).dialled == ["201"]


def test_a_lone_doubtful_route_is_confirmed(site):
    assert site("hm", "yes", chances={"repairs": 0.6, "billing": 0.05}).dialled == ["202"]
    assert site("hm", "no", chances={"repairs": 0.6, "billing": 0.05}).dialled == ["100"]


def test_a_busy_department_leads_to_the_operator(site):
    call = site("my heater makes a noise", None, result=Transfer.BUSY)
    assert call.dialled == ["202", "100"]
    assert call.record.is_unserved


@pytest.mark.parametrize("script", [["operator"], [Keys("0")], [None, None]])
def test_the_operator_is_always_within_reach(site, script):
    assert site(*script).dialled == ["100"]


def test_a_request_for_a_person_goes_to_the_switchboard(site):
    call = site("I would like to speak to Margaret Henderson", None)
    assert (call.dialled, call.record.happened("routed")) == (["4172"], [])
    assert site("my invoice is wrong, the bill I mean").dialled == ["201"]


def test_an_operators_choice_becomes_an_example(site, speak, tmp_path):
    verdict = Verdict("named", {"route": "repairs"})
    call = site("zzz", "neither", verdict=verdict)
    assert (call.dialled, call.tasks[0].transcript) == (["202"], "zzz")
    site(speak("it is very cold"), chances={}, verdict=verdict)
    site("hm", chances={}, verdict=Verdict("not_listed"))
    site("hm", chances={}, verdict=verdict, more="[calls]\nkeep_audio = false")

    db, out = tmp_path / "directory.db", tmp_path / "learned"
    assert main(["route", "examples", f"--db={db}", f"--out={out}", "--garbage=other"]) == 0
    with (out / "examples.csv").open() as file:
        nothing, recorded, typed = csv.DictReader(file)
    assert [row["route"] for row in (nothing, recorded, typed)] == ["other", "repairs", "repairs"]
    assert (typed["text"], (out / recorded["path"]).is_file()) == ("zzz", True)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('x = "1 900 555 0110"', "do not allow"),
        ('x = { number = "1", app = "directory" }', "either a `number` or an `app`"),
        ('x = ""', "either a `number` or an `app`"),
        ('x = { app = "absent.py" }', "does not exist"),
        ('x = { app = "routing" }', "cannot lead back"),
    ],
)
def test_bad_routes_are_refused_at_start(site, more, message):
    with pytest.raises(ValueError, match=message):
        site(more=more)
