import asyncio
import json

import numpy as np
import pytest
import soundfile

from acoustic.audio import RATE, read_audio
from idas import Conversation, Directory, Keys, ScriptedLine, Service, demo, import_files
from idas.desk.log import CallLog
from idas.settings import Calls, Settings
from idas.switchboard.application import is_for_a_person, switchboard, take_over
from idas.telephony.line import Transfer
from idas.voice.speech import Speech


@pytest.fixture
def dial(staff, recognizer):
    def dial(*moves, code="en", profile="classic", app=switchboard, line=None, **service):
        line = line or ScriptedLine(moves)
        service = Service(recognizer(code, profile), staff(code), **service)
        return asyncio.run(service.answer(line, app)), line

    return dial


@pytest.mark.parametrize("code", ["en", "es"])
def test_a_spoken_call_gets_an_address_and_then_a_person(dial, code):
    record, line = dial(*demo.requests(code), code=code, profile="neural")
    assert [listing.phone for listing in record.listings] == ["507", "506"]
    assert any(record.listings[0].email in said for said in line.transcript)
    assert line.transfers == ["506"]


def test_spoken_chatter_strangers_and_noise_connect_nobody(dial, speak):
    noise = np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)
    for move in (
        speak("Is it going to rain today?"),
        speak("Gregory Patterson"),
        np.pad(noise, RATE),
    ):
        record, line = dial(move, profile="neural")
        assert (record.listings, line.transfers) == ([], [])


def test_a_surname_may_be_spelled_aloud(dial, speak):
    moves = "Zed Quux", "Zed Quux", speak(Speech.spelled("THORNTON")), speak("yes")
    assert dial(*moves, profile="neural")[1].transfers == ["513"]


@pytest.mark.parametrize(
    ("moves", "dialled"),
    [
        (["Mike"], ["506"]),
        (["Mike", "thanks"], ["506"]),
        (["Mike", "no"], []),
        (["Mike", Keys("*")], []),
        (["Mike", "no, Priya Raman"], ["512"]),
        ([Keys("72626#"), Keys("1")], ["512"]),
        ([None, None, None, "Mike"], []),
    ],
)
def test_a_call_is_announced_and_can_be_stopped(dial, moves, dialled):
    assert dial(*moves)[1].transfers == dialled


def test_a_busy_line_gives_the_number_which_stays_out_of_the_log(dial):
    record, line = dial(line=ScriptedLine(["Mike", None, "and his fax?", "no"], Transfer.BUSY))
    assert "That line is busy. The number for Michael Anderson is 506." in line.transcript
    assert line.transcript[-3:][::2] == ["The fax number for Michael Anderson is 606.", "Goodbye."]
    assert not any("506" in t.prompt or "606" in t.prompt for t in record.turns)


def test_a_line_that_cannot_transfer_gives_the_number(dial):
    (line := ScriptedLine(["Mike"])).can_transfer = False
    dial(line=line)
    assert line.transcript[1] == "The number for Michael Anderson is 506."


def test_a_call_gets_only_so_many_listings(dial):
    limited = Settings(calls=Calls(lookups=1))
    record, line = dial("Mike's number", "his fax", "Priya's number", settings=limited)
    assert len(record.listings) == 1
    assert not any("512" in said for said in line.transcript)


@pytest.mark.parametrize(
    ("move", "outcome"), [("there's a fire", "emergency"), (Keys("0"), "operator")]
)
def test_the_usual_commands_work(dial, move, outcome):
    assert dial(move)[0].outcome == outcome


@pytest.mark.parametrize(
    ("said", "dialled"),
    [("can I speak to Priya Raman", ["512"]), ("I want to pay my bill", []), ("sales", [])],
)
def test_another_application_hands_over_a_request_for_a_person(dial, said, dialled):
    async def app(call):
        if is_for_a_person(call, said):
            await take_over(call, said)

    line = dial(app=app)[1]
    assert (line.transfers, len(line.transcript)) == (dialled, len(dialled))


def test_ask_prints_a_line_for_each_turn(run, staff, recognizer, tmp_path):
    recognizer("en", "neural")
    soundfile.write(tmp_path / "silence.wav", np.zeros(RATE), RATE)
    turns = tmp_path / "silence.wav", next(iter(demo.requests("en"))), "White", "her mobile"
    status, lines, _ = run("ask", "--db", staff().location, "--language", "en", *turns)
    assert (status, [line["action"] for line in lines]) == (0, ["ask", "ask", "tell", "refuse"])
    assert [len(line["listings"]) for line in lines] == [0, 2, 1, 1]
    assert "0178" not in json.dumps(lines)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["gone.wav"], "gone.wav: no such file"), (["--language=es", "Mike"], "language is en")],
)
def test_ask_names_what_is_wrong(run, staff, arguments, cause):
    status, lines, error = run("ask", "--db", staff().location, *arguments)
    assert (status, lines) == (1, [])
    assert cause in error


def test_the_grammar_learns_from_logged_calls(run, dial, staff, tmp_path):
    db, out = staff().location, tmp_path / "counts.json"
    assert (
        "no answered switchboard calls"
        in run("learn-grammar", "--db", db, "--out", out, json_lines=False)[2]
    )
    dial("fax for Priya", call_log=CallLog(staff().engine))
    assert run("learn-grammar", "--db", db, "--out", out, json_lines=False)[0] == 0
    assert sum(json.loads(out.read_text())["bigram"]["request"].values()) == pytest.approx(51)
    assert run("ask", "--db", db, "--grammar", out, "Mike")[1][0]["action"] == "connect"


def test_evaluation_counts_what_happened_to_each_caller(run, staff, write, tmp_path):
    write(
        "request,service,given,phone,first_name,surname,department\n"
        "Mary's fax,fax,first_name,507,Mary,White,\n"
        "Get me Priya,connect,first_name,999,Priya,Other,\n"
        "Mike White,connect,first_name surname,,Mike,White,\n"
        "lovely weather,,,,,,\n",
        "callers.csv",
    )
    options = "--db", staff().location, "--language", "en", "--profile", "classic"
    (figures,) = run("evaluate", "switchboard", tmp_path, *options)[1]
    expected = {"calls": 2, "success": 0.5, "turns": 1.5, "wrong_person": 0.5, "absent": 1}
    assert figures.items() >= (expected | {"absent_connected": 0, "chatter": 1}).items()


def test_speech_that_follows_an_announcement_is_heard(dial, speak):
    request = read_audio(list(demo.requests("en"))[-1])
    assert dial(request, speak("no"), profile="neural")[1].transfers == []


def test_a_name_that_only_resembles_a_listed_one_is_not_called(recognizer, write, tmp_path):
    import_files(
        [write("first_name,surname,phone\nMike,Henderson,1\nAnn,Lee,2\n")], tmp_path / "db", "en"
    )
    with Directory(tmp_path / "db") as directory:
        reply = Conversation(directory, recognizer("en", "neural")).ask(
            list(demo.requests("en"))[-1]
        )
    assert (reply.action, [x.surname for x in reply.listings]) == ("ask", ["Henderson"])
