"""Against real peers: SIPp for the signalling, and baresip for a whole call."""

import asyncio
import shutil
import socket
import subprocess
import uuid
from pathlib import Path

import numpy as np
import pytest
from aiortp import RtpPacket

from acoustic.audio import RATE, read_audio
from idas import Vocabulary
from idas.settings import Network, Registrar
from idas.telephony.exchange import Exchange
from idas.telephony.sip import SipServer


def request(method, number, body="", kind="application/sdp", first=False, back=0, extra=""):
    branch = f"[branch-{back}]" if back else "[branch]"
    content = f"Content-Type: {kind}\n" * bool(body) + f"Content-Length: [len]\n\n{body}"
    return f"""<send><![CDATA[
{method} sip:idas@[remote_ip]:[remote_port] SIP/2.0
Via: SIP/2.0/UDP [local_ip]:[local_port];branch={branch}
From: <sip:[service]@[local_ip]:[local_port]>;tag=caller
To: <sip:idas@[remote_ip]:[remote_port]>{"" if first else "[$tag]"}
Call-ID: [call_id]
CSeq: {number} {method}
Contact: <sip:[service]@[local_ip]:[local_port]>
Max-Forwards: 70
{extra}{content}
]]></send>"""


def offer(codecs="0 96", direction="sendrecv", port="[media_port]"):
    return (
        "v=0\no=- 1 1 IN IP4 [local_ip]\ns=-\nc=IN IP4 [local_ip]\nt=0 0\n"
        f"m=audio {port} RTP/AVP {codecs}\na=rtpmap:96 telephone-event/8000\na={direction}\n"
    )


def response(code, containing="SIP"):
    tag = '<ereg regexp=";tag=.*" search_in="hdr" header="To:" assign_to="tag"/>'
    check = f'<ereg regexp="{containing}" search_in="msg" check_it="true" assign_to="seen"/>'
    return f'<recv response="{code}"><action>{tag}{check}</action></recv>'


def reply(status):
    return (
        f"<send><![CDATA[\nSIP/2.0 {status}\n[last_Via:]\n[last_From:]\n[last_To:]\n"
        "[last_Call-ID:]\n[last_CSeq:]\nContent-Length: 0\n\n]]></send>"
    )


def keys(pressed, first):
    body = "Signal={}\nDuration=100\n"
    return [
        request("INFO", n, body.format(key), "application/dtmf-relay") + response(200)
        for n, key in enumerate(pressed, first)
    ]


def pause(seconds):
    return f'<pause milliseconds="{int(seconds * 1000)}"/>'


def reinvite(number, code, containing, **media):
    return [
        request("INVITE", number, offer(**media)),
        response(code, containing),
        request("ACK", number),
    ]


def invite(**media):
    return [request("INVITE", 1, offer(**media), first=True), '<recv response="100"/>']


def notify(number, status):
    headers = "Event: refer\nSubscription-State: terminated;reason=noresource\n"
    return request(
        "NOTIFY", number, f"SIP/2.0 {status}\n", "message/sipfrag", extra=headers
    ) + response(200)


ANSWER = ['<recv response="180"/>', response(200, "96 telephone-event"), request("ACK", 1)]
BYE = [request("BYE", 99), response(200)]
REFER = (
    '<recv request="REFER"><action>'
    '<ereg regexp="sip:4172@" search_in="msg" check_it="true" assign_to="seen"/></action></recv>'
)
# H singles out the surname, so the E must not count for the next question.
SURNAME = [pause(0.3), *keys("43", 2), pause(1.8)]
FIRST_NAME = [*keys("6#", 4), pause(1.8)]


@pytest.fixture
def sipp(served, missing, tmp_path, free_port):
    if not shutil.which("sipp"):
        missing("needs SIPp (Debian's sip-tester)")

    def run(*steps):
        caller, scenario = uuid.uuid4().hex, tmp_path / "call.xml"
        scenario.write_text(
            f'<?xml version="1.0"?><scenario>{"".join(steps)}<Reference variables="tag,seen"/>'
            "</scenario>"
        )
        local = [
            "-i",
            "127.0.0.1",
            "-mi",
            "127.0.0.1",
            "-ci",
            "127.0.0.1",
            "-p",
            str(free_port(socket.SOCK_DGRAM)),
        ]
        command = [
            "sipp",
            f"127.0.0.1:{served.sip}",
            "-sf",
            scenario,
            "-s",
            caller,
            "-m",
            "1",
            "-timeout",
            "30",
            "-timeout_error",
            "-nostdin",
            *local,
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return lambda: served.logged(lambda call: caller in call["caller"])

    return run


def test_cancel(sipp):
    sipp(
        *invite(),
        '<recv response="180"/>',
        request("CANCEL", 1, first=True, back=3),
        response(200),
        response(487),
        request("ACK", 1),
    )


def test_an_unsupported_codec_is_refused(sipp):
    sipp(*invite(codecs="18"), response(488), request("ACK", 1))


@pytest.mark.parametrize(("steps", "turns"), [([], 0), (SURNAME, 1), ([*SURNAME, *FIRST_NAME], 2)])
def test_hanging_up_at_each_stage(sipp, steps, turns):
    call = sipp(*invite(), *ANSWER, *steps, *BYE)()
    assert (len(call["turns"]), call["outcome"]) == (
        turns,
        "answered" if turns == 2 else "abandoned",
    )


def test_hold_resume_and_a_refused_change_of_codec(sipp):
    held, resumed = reinvite(2, 200, "recvonly", direction="sendonly"), reinvite(3, 200, "sendrecv")
    call = sipp(
        *invite(),
        *ANSWER,
        *held,
        *resumed,
        *reinvite(4, 488, "SIP", codecs="18"),
        *keys("0", 5),
        pause(0.3),
        *BYE,
    )()
    assert call["outcome"] == "operator"


def test_a_transfer_that_is_busy_and_then_connects(sipp):
    attempts = [
        *keys("2", 6),
        REFER,
        reply("202 Accepted"),
        notify(7, "486 Busy Here"),
        *keys("2", 8),
        REFER,
        reply("202 Accepted"),
        notify(9, "200 OK"),
    ]
    call = sipp(
        *invite(),
        *ANSWER,
        *SURNAME,
        *FIRST_NAME,
        *attempts,
        '<recv request="BYE"/>',
        reply("200 OK"),
    )()
    assert [e["result"] for e in call["events"] if e["event"] == "transfer"] == [
        "busy",
        "connected",
    ]


def test_a_repeated_rfc_4733_end_is_one_key_among_junk_and_reordered_packets(served):
    caller = uuid.uuid4().hex
    with socket.socket(type=socket.SOCK_DGRAM) as sip, socket.socket(type=socket.SOCK_DGRAM) as rtp:
        for own in (sip, rtp):
            own.bind(("127.0.0.1", 0))
            own.settimeout(10)
        values = {
            "local_ip": "127.0.0.1",
            "remote_ip": "127.0.0.1",
            "remote_port": served.sip,
            "local_port": sip.getsockname()[1],
            "service": caller,
            "call_id": caller,
            "branch": f"z9hG4bK{caller}",
        }

        def send(text, tag=""):
            for name, value in (values | {"$tag": tag}).items():
                text = text.replace(f"[{name}]", str(value))
            head, _, body = text[16:-11].replace("\n", "\r\n").partition("\r\n\r\n")
            sip.sendto(
                f"{head.replace('[len]', str(len(body)))}\r\n\r\n{body}".encode(),
                ("127.0.0.1", served.sip),
            )

        sip.sendto(b"INVITE \xff\r\n\r\n", ("127.0.0.1", served.sip))
        send(request("INVITE", 1, offer("8 96", port=rtp.getsockname()[1]), first=True))
        while not (answer := sip.recv(4000).decode()).startswith("SIP/2.0 200"):
            pass
        tag = next(
            line[line.index(";tag=") :] for line in answer.splitlines() if line.startswith("To")
        )
        send(request("ACK", 1), tag)
        first, media = rtp.recvfrom(4000)
        assert (first[1] & 0x7F, len(first)) == (8, 172)
        rtp.sendto(b"\x80\x08junk", media)
        for number in (1, 3, 2, 9, 10, 11, 12):
            kind, payload = (8, b"\xd5" * 160) if number < 10 else (96, b"\x05\x8a\x03\x20")
            packet = RtpPacket(
                payload_type=kind,
                sequence_number=number,
                timestamp=160 * min(number, 10),
                ssrc=7,
                payload=payload,
            )
            rtp.sendto(packet.serialize(), media)
        for _ in range(25):
            rtp.recv(4000)
        send(request("BYE", 2), tag)
        assert [
            turn["keys"] for turn in served.logged(lambda call: caller in call["caller"])["turns"]
        ] == ["5"]


def test_registering_answers_the_challenge(free_port):
    async def register(registrar):
        loop, settings = (
            asyncio.get_running_loop(),
            Registrar(
                host="127.0.0.1", port=registrar.getsockname()[1], user="411", password="secret"
            ),
        )
        server = SipServer(
            Exchange(None, None, Network(), 1), free_port(socket.SOCK_DGRAM), settings
        )
        await server.start()
        first, address = await loop.sock_recvfrom(registrar, 4000)
        echoed = b"\r\n".join(
            h
            for h in first.split(b"\r\n")
            if h.startswith((b"Via", b"From", b"To", b"Call-ID", b"CSeq"))
        )
        challenge = b'WWW-Authenticate: Digest realm="pbx", nonce="1"\r\nContent-Length: 0\r\n\r\n'
        registrar.sendto(b"SIP/2.0 401 Unauthorized\r\n" + echoed + b"\r\n" + challenge, address)
        second = await loop.sock_recv(registrar, 4000)
        await server.stop()
        return second

    with socket.socket(type=socket.SOCK_DGRAM) as registrar:
        registrar.bind(("127.0.0.1", 0))
        registrar.setblocking(False)
        second = asyncio.run(asyncio.wait_for(register(registrar), 10))
    assert (second[:8], b'username="411"' in second, b"secret" in second) == (
        b"REGISTER",
        True,
        False,
    )


def test_a_baresip_call_hears_the_right_number(served, asking, recognizer, missing, free_port):
    if not shutil.which("baresip") or not Path("/usr/lib/baresip/modules").is_dir():
        missing("needs Debian's baresip")
    folder, modules = asking.parent, ("g711", "aufile", "aubridge", "sndfile")
    settings = [
        f"sip_listen 127.0.0.1:{free_port()}", "net_interface 127.0.0.1",
        "module_path /usr/lib/baresip/modules",
        f"audio_source aufile,{asking}", "audio_player aubridge,nil", f"snd_path {folder}",
        *(f"module {module}.so" for module in modules),
        "module_app account.so", "module_app menu.so",
    ]  # fmt: skip
    (folder / "config").write_text("\n".join(settings) + "\n")
    (folder / "accounts").write_text("<sip:caller@127.0.0.1>;regint=0\n")
    command = ["baresip", "-f", folder, "-t", "16", "-e", f"/dial sip:idas@127.0.0.1:{served.sip}"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert list(folder.glob("*-dec.wav")), done.stdout
    heard = read_audio(next(folder.glob("*-dec.wav")))[int(7.5 * RATE) :]
    ends = served.logged(lambda call: "sip:caller@" in call["caller"])["events"][-1]["at"] - 7.5
    reading = heard[np.argmax(np.abs(heard) > 0.01) : int(ends * RATE)]
    sentences = [
        f"The number for {name} is {' '.join(number)}"
        for name in ("Susan Kowalski", "Peter Anderson")
        for number in ("9010", "5836", "4172", "9013")
    ]
    assert (
        recognizer().recognize((np.pad(reading, 1600), RATE), Vocabulary(sentences, "en")).best
        == sentences[0]
    )
