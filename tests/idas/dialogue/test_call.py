import asyncio
import email
import re
import runpy
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller

from idas import Keys, ScriptedLine
from idas.desk.log import CallLog
from idas.dialogue.numbers import Numbering
from idas.settings import Calls, Mail, Settings, Transfers, load_settings
from idas.telephony.line import Transfer


@pytest.fixture
def mail():
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            self.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content)))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (server := Controller(inbox := Inbox(), "127.0.0.1", port)).start()
    yield inbox, Mail(host="127.0.0.1", port=port, sender="idas@example.com", starttls=False)
    server.stop()


def test_the_documented_application_works(dial, mail, write):
    manual = (Path(__file__).parents[3] / "docs" / "python.md").read_text()
    example = next(
        code for code in re.findall(r"(?s)```python\n(.*?)```", manual) if "async def app" in code
    )
    app = runpy.run_path(str(write(example, "app.py")))["app"]
    settings = Settings(mail=mail[1], transfers=Transfers(numbers=("201", "202")))
    line = dial(
        line=ScriptedLine(["Support", Keys("4711#"), "yes"], Transfer.BUSY),
        app=app,
        settings=settings,
    )[1]
    assert (line.transfers, "4711" in mail[0][0][1].get_payload()) == (["202"], True)


def test_a_callers_text_cannot_add_mail_headers(dial, mail):
    async def app(call):
        await call.email("desk@example.com", "Hi\r\nBcc: x@example.com", "Body")
        await call.email("desk@example.com\r\nBcc: x@example.com", "Hi", "Body")

    with pytest.raises(ValueError, match="not one e-mail address"):
        dial(app=app, settings=Settings(mail=mail[1]))
    assert [(to, message["Bcc"]) for to, message in mail[0]] == [(["desk@example.com"], None)]


def test_only_known_numbers_are_transferred_to(dial):
    async def app(call):
        assert await call.transfer("303 555 0103") == Transfer.REFUSED
        await call.transfer((await call.lookup(surname="Anderson"))[0].phone)

    assert dial(app=app)[1].transfers == ["3035550103"]


@pytest.mark.parametrize(
    ("country", "number", "dialled"),
    [
        ("ES", "923 00 01 42", "923000142"),
        ("ES", "1101", "1101"),
        ("ES", "806 123 456", None),
        ("ES", "11888", None),
        ("ES", "0044 20 7946 0000", None),
        ("ES", "112", None),
        ("US", "+1 (617) 555-0101 ext. 7", "+16175550101"),
        ("US", "876 927 0000", None),
        ("US", "9011442079460000", None),
        ("US", "1@evil.example", None),
    ],
)
def test_dialling_rules(country, number, dialled):
    assert Numbering(country).dialled(number, Transfers()) == dialled


@pytest.mark.parametrize(
    ("country", "number", "groups", "extension"),
    [
        ("US", "6175550101 x12", "617 555 0101", "12"),
        ("ES", "+34923000142", "923 00 01 42", ""),
        ("ES", "+442079460000", "+ 44 20 7946 0000", ""),
        ("ES", "00123", "001 23", ""),
    ],
)
def test_numbers_are_grouped(country, number, groups, extension):
    assert Numbering(country).groups(number) == (groups.split(), extension)


def test_a_call_is_cut_at_its_limit(dial):
    record, line = dial(
        app=lambda call: asyncio.Event().wait(), settings=Settings(calls=Calls(longest_seconds=1))
    )
    assert (record.outcome, "time limit" in line.transcript[-1]) == ("too_long", True)


def test_audio_is_announced_kept_erased_and_expires(dial, directory, speak):
    log = CallLog(directory.engine)
    (first, line), (second, _) = (dial("person", speak("Boston"), call_log=log) for _ in range(2))
    assert line.transcript[0] == "Calls are recorded."
    assert log.recent(call_id=first.id)[0]["turns"][1]["candidates"][0]["name"] == "Boston"
    assert log.audio(first.id)[2].startswith(b"fLaC")
    log.erase(first.id)
    assert (log.audio(first.id), log.expire()) == ({}, 0)
    assert (log.expire(datetime.now(UTC) + timedelta(31)), log.audio(second.id)) == (1, {})
    unkept, line = dial(
        speak("person"), call_log=log, settings=Settings(calls=Calls(keep_audio=False))
    )
    assert (log.audio(unkept.id), "recorded" in line.transcript[0]) == ({}, False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('country = "Spain"', "country"),
        ("[calls]\nlookup = 2", "unknown field `lookup`"),
        ('[network]\nlisten = "192.0.2.1"', "peers"),
        ('[voice]\nmodel = "nowhere"', "does not exist"),
    ],
)
def test_settings_are_checked(write, text, cause):
    with pytest.raises(ValueError, match=cause):
        load_settings(write(text, "idas.toml"))
