"""Things go wrong under a running node. Nothing confirmed is lost, and no wrong number is given."""

import random
import resource
import time

import numpy as np
import psutil
import pytest

from benchmarks.phones import SipPhone, SocketPhone, frames_of
from idas.desk.log import CallLog
from tests.serving import Server, eventually

LISTINGS = "surname,phone\nHenderson,4172\nAnderson,5836\nKowalski,9010\n"
SETTINGS = '[voice]\nprompts = "short.toml"\n'
SHORT = "".join(
    f'{key} = "Hi."\n' for key in ("recorded", "greeting", "surname", "no_operator", "message")
)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("faults")).joinpath("short.toml").write_text(SHORT)
    with Server(folder, LISTINGS, SETTINGS, "--profile=classic") as server:
        yield server


def ask(phone, node, speech):
    assert phone.dial() == 200
    phone.listen()
    speech(phone)
    eventually(lambda: any(phone.receive()))
    time.sleep(0.3)
    phone.hang_up()


def test_a_message_that_was_thanked_for_outlives_a_killed_node(node, speak):
    with SipPhone(node.sip) as phone:
        phone.dial()
        phone.listen()
        phone.press("0")
        phone.listen()
        phone.say(np.pad(speak("Please call Margaret"), (0, 24_000)))
        eventually(lambda: any(phone.receive()))
        node.process.kill()
        node.process.wait()
    node.start()
    call = node.logged(lambda call: phone.name in call["caller"])
    assert (call["outcome"], len(CallLog(node.directory.engine).audio(call["id"]))) == (
        "message",
        1,
    )


def test_a_killed_console_comes_back_and_the_call_goes_on(node, speak):
    def kill_and_speak(phone):
        for child in psutil.Process(node.process.pid).children():
            if "spawn_main" in str(child.cmdline()):
                child.kill()
        phone.say(speak("Kowalski"))

    ask(phone := SipPhone(node.sip), node, kill_and_speak)
    assert node.logged(lambda call: phone.name in call["caller"])["asked"] == "Kowalski"
    assert "csrf_token" in node.get("/sign-in") and "starting it again" in node.log


def test_with_a_full_disk_calls_are_answered_and_logged_later(node, speak):
    """No file can grow, which is what the node would see of a full disk."""
    limits = resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    ask(phone := SipPhone(node.sip), node, lambda phone: phone.say(speak("Kowalski")))
    eventually(lambda: node.readiness() != "ready")
    assert not [c for c in CallLog(node.directory.engine).recent() if phone.name in c["caller"]]
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, limits)
    call = node.logged(lambda call: phone.name in call["caller"])
    assert (call["outcome"], call["asked"]) == ("answered", "Kowalski")
    eventually(lambda: node.readiness() == "ready")


def test_one_packet_in_twenty_lost_and_the_rest_up_to_60_ms_late(node, speak):
    def roughly(phone):
        rng, frames = random.Random(0), frames_of(np.pad(speak("Kowalski"), (0, 4000)))
        timed = [
            (0.02 * n + rng.uniform(0, 0.06), phone.packet(pcm)) for n, pcm in enumerate(frames)
        ]
        start = time.monotonic()
        for at, packet in sorted(pair for n, pair in enumerate(timed) if n % 20 != 7):
            time.sleep(max(0, start + at - time.monotonic()))
            phone.send_packet(packet)

    ask(phone := SipPhone(node.sip), node, roughly)
    assert node.logged(lambda call: phone.name in call["caller"])["asked"] == "Kowalski"


def test_a_peer_that_stops_reading_is_dropped_and_holds_up_nobody(node, speak):
    with SocketPhone(node.audiosocket, buffer=1024) as deaf:
        deaf.dial()
        ask(phone := SipPhone(node.sip), node, lambda phone: phone.say(speak("Kowalski")))
        assert node.logged(lambda call: phone.name in call["caller"])["outcome"] == "answered"
        dropped = node.logged(lambda call: call["line"] == "audiosocket")
    assert (dropped["outcome"], dropped["seconds"] < 12) == ("abandoned", True)
