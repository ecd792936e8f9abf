from datetime import time

import pytest

from idas import Directory, Keys, ScriptedLine, import_files
from idas.settings import Calls, Hours, Operators, Settings
from idas.telephony.line import Transfer
from idas.voice.speech import Speech

MARGARET = ("person", "Boston", "Henderson", "Margaret")


def phones(record):
    return [listing.phone[-4:] for listing in record.listings]


def test_a_sure_call_is_not_confirmed_and_says_whose_number_it_is(dial):
    record, line = dial(*MARGARET, "repeat", "connect")
    assert [turn.topic for turn in record.turns] == ["kind", "say", "say", "say", "next", "next"]
    assert line.transcript.count("The number for Margaret Henderson is 617 555 0101.") == 2
    assert (record.outcome, line.transfers) == ("answered", ["6175550101"])


def test_speech_finds_the_listing(dial, speak):
    spoken = {
        "kind": "person",
        "city": "Boston",
        "surname": "Henderson",
        "first_name": "William",
        "next": "goodbye",
    }
    line = ScriptedLine(
        lambda q: speak("yes" if q.topic == "confirm" else spoken[q.item or q.topic])
    )
    assert phones(dial(line=line)[0]) == ["0102"]


@pytest.mark.parametrize(
    ("script", "phone"),
    [
        (("person", "Boston", "Henderson", "Bill"), "0102"),
        (("person", "Boston", "Kowalski", "Margaret"), "0101"),
        ((Keys("2"), "Denver", "Blue Heron Bakery"), "0109"),
        (("person", "I don't know", "Anderson", "Peter"), "0103"),
        (
            ("person", "Denver", "go back", "Boston", "help", "repeat", "Henderson", "Margaret"),
            "0101",
        ),
        (("company", "Denver", "start over", *MARGARET), "0101"),
        (("person", "Denver", "Miller", "Susan", "Harbor"), "0107"),
        (("person", "Boston", None, None, "H E N D E R S O N", "Margaret"), "0101"),
        (("person", "Denver", Keys("263"), Keys("73837#")), "0103"),
        (("person", "Denver", None, None, None, Keys("64#"), "Susan"), "0108"),
    ],
)
def test_ways_to_a_number(dial, script, phone):
    assert phones(dial(*script)[0]) == [phone]


@pytest.mark.parametrize(("wanted", "phone"), [("Lori", "0104"), ("Laurie", "0105")])
def test_homophones_are_spelled_back(dial, wanted, phone):
    said = {
        "kind": "person",
        "city": "Denver",
        "surname": "Baker",
        "first_name": "Lori",
        "next": "no",
    }

    def caller(question):
        if question.topic == "which_spelling":
            return "yes" if Speech.spelled(wanted.upper()).text in question.speech.text else "no"
        return said[question.item or question.topic]

    assert phones(dial(line=ScriptedLine(caller))[0]) == [phone]


def test_an_unlisted_person_sounds_just_like_one_who_does_not_exist(dial):
    hidden, absent = (
        dial("person", "Boston", "Henderson", name, *["yes"] * 3, "no")
        for name in ("Peter", "Susan")
    )
    assert (hidden[0].outcome, hidden[0].listings) == ("not_found", [])
    assert [t.topic for t in hidden[0].turns] == [t.topic for t in absent[0].turns]


def test_a_refused_name_is_not_offered_again_and_a_no_may_correct(dial):
    async def app(call):
        call.log("got", name=await call.obtain("Who?", ["Baker", "Miller"], sure=2))

    record, line = dial("Baker", "no, Miller", "yes", app=app)
    assert record.events[-1]["name"] == "Miller"
    assert ["Baker" in text for text in line.transcript] == [False, True, False]


def test_with_no_operator_the_caller_is_told_and_may_leave_a_message(dial, speak):
    record, line = dial(Keys("0"), speak("Please call me"))
    assert (record.outcome, "No operator is available now." in line.transcript) == ("message", True)
    shut = Operators(number="100", hours=(Hours(days=(), opens=time(9), closes=time(17)),))
    record, line = dial("operator", None, settings=Settings(operators=shut))
    assert ("Our operators are away at this hour." in line.transcript, line.transfers) == (True, [])
    assert dial("operator", settings=Settings(operators=Operators(number="100")))[1].transfers == [
        "100"
    ]


@pytest.mark.parametrize(("country", "number"), [("US", "911"), ("ES", "112")])
def test_an_emergency_is_answered_at_once(dial, country, number):
    record, line = dial("person", "I need an ambulance", settings=Settings(country=country))
    assert (record.outcome, line.transcript[-1][-4:-1]) == ("emergency", number)


@pytest.mark.parametrize(
    "move", [None, "repeat", "help", "go back", "start over", "no", "Mumble", Keys("5")]
)
def test_no_call_loops(dial, move):
    assert len(dial(line=ScriptedLine(lambda _: move))[0].turns) < 40


def test_a_busy_line_is_reported_and_a_premium_one_is_never_dialled(dial):
    line = dial(line=ScriptedLine([*MARGARET, "connect"], Transfer.BUSY))[1]
    assert "That line is busy." in line.transcript
    assert dial("company", "Denver", "Star Horoscopes", "connect")[1].transfers == []


def test_lookups_are_capped(dial):
    record, line = dial(
        *MARGARET, "start over", *MARGARET, settings=Settings(calls=Calls(lookups=1))
    )
    assert (phones(record), "most numbers" in line.transcript[-1]) == (["0101"], True)


def test_one_city_is_not_asked_for_and_both_surnames_may_be_said(dial, write, tmp_path, speak):
    rows = (
        "city,surname,second_surname,first_name,phone\nSoria,García,Romero,José,975000001\n"
        "Soria,García,Navarro,José,975000002\n"
    )
    import_files([write(rows)], tmp_path / "es.db", "es")
    with Directory(tmp_path / "es.db") as spanish:
        record, line = dial("García", "Pepe", "Navarro", directory=spanish)
        assert line.transcript[-2] == "El número de José García Navarro es el 975 00 00 02."
        record, _ = dial(speak("García Romero", "es"), "José", "sí", directory=spanish)
        assert phones(record) == ["0001"]
