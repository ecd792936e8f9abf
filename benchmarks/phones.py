"""Just enough of a telephone, on loopback, for SIP and for AudioSocket. The tests use them too."""

import re
import socket
import struct
import time
import uuid
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Self

import numpy as np
from aiortp.codecs import get_codec

from acoustic.audio import FRAME, Samples
from idas.telephony.audiosocket import AUDIO, CALL_ID, END, KEY, frame
from idas.telephony.stream import to_pcm

_PATIENCE = 20.0  # Seconds.
_LAW = get_codec(0)


def free_port(kind: int = socket.SOCK_STREAM) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _bound(port: int = 0) -> socket.socket:
    (own := socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
    return own


def _media_pair() -> tuple[socket.socket, socket.socket]:
    """RTCP goes to the port after RTP's, so that one must be ours too."""
    while True:
        with suppress(OSError, OverflowError):
            return (first := _bound()), _bound(first.getsockname()[1] + 1)


def frames_of(samples: Samples) -> list[bytes]:
    return list(map(to_pcm, samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)))


class Phone(ABC):
    def __init__(self, port: int) -> None:
        self.name, self._to = str(uuid.uuid4()), ("127.0.0.1", port)
        self._sockets: list[socket.socket] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for own in self._sockets:
            own.close()

    @abstractmethod
    def dial(self) -> int:
        """As SIP's statuses: 200 if the call was taken."""

    @abstractmethod
    def send(self, pcm: bytes) -> None: ...

    @abstractmethod
    def receive(self) -> list[bool]:
        """For each frame that has come, whether it has sound. It does not wait."""

    @abstractmethod
    def press(self, key: str) -> int: ...

    @abstractmethod
    def hang_up(self) -> int: ...

    def listen(self) -> None:
        """Until the end of the next prompt."""
        spoke, quiet, limit = False, 0, time.monotonic() + _PATIENCE
        while not spoke or quiet < 30:
            if time.monotonic() > limit:
                raise TimeoutError("no prompt came")
            time.sleep(0.02)
            for loud in self.receive():
                spoke, quiet = spoke or loud, 0 if loud else quiet + 1

    def say(self, samples: Samples) -> None:
        for pcm in frames_of(np.pad(samples, (0, 4000))):
            self.send(pcm)
            time.sleep(0.02)


class SipPhone(Phone):
    """It follows Record-Route, so it can hold a call through a proxy."""

    def __init__(self, port: int) -> None:
        super().__init__(port)
        self._sockets = self._sip, self._rtp, _ = [_bound(), *_media_pair()]
        self._sip.settimeout(_PATIENCE)
        self._rtp.setblocking(False)
        self._uri, self._dialog = "sip:idas@127.0.0.1", "To: <sip:idas@127.0.0.1>\r\n"
        self._number = self._sent = 0

    def _request(self, method: str, kind: str = "", body: str = "") -> str:
        """The final response."""
        here = f"127.0.0.1:{self._sip.getsockname()[1]}"
        self._number += method != "ACK"
        self._sip.sendto(
            f"{method} {self._uri} SIP/2.0\r\nMax-Forwards: 70\r\n{self._dialog}"
            f"Via: SIP/2.0/UDP {here};branch=z9hG4bK{uuid.uuid4().hex}\r\n"
            f"From: <sip:{self.name}@{here}>;tag=caller\r\nContact: <sip:{self.name}@{here}>\r\n"
            f"Call-ID: {self.name}\r\nCSeq: {self._number} {method}\r\n".encode()
            + f"Content-Type: {kind}\r\n".encode() * bool(kind)
            + f"Content-Length: {len(body)}\r\n\r\n{body}".encode(),
            self._to,
        )
        while method != "ACK":
            reply = self._sip.recv(4000).decode(errors="replace")
            if re.match("SIP/2.0 [2-6]", reply) and f"CSeq: {self._number} {method}" in reply:
                return reply
        return ""

    def dial(self) -> int:
        offer = "v=0\r\no=- 1 1 IN IP4 127.0.0.1\r\ns=-\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n"
        offer += f"m=audio {self._rtp.getsockname()[1]} RTP/AVP 0\r\n"
        reply = self._request("INVITE", "application/sdp", offer)
        if (status := int(reply[8:11])) == 200:
            self._uri = re.findall("Contact: .*?<(.*?)>", reply)[0]
            self._dialog = "".join(re.findall(r"^(?:To|Record-Route): .*\n", reply, re.MULTILINE))
            self._dialog = self._dialog.replace("Record-Route", "Route")
            self._media = "127.0.0.1", int(re.findall(r"m=audio (\d+)", reply)[0])
            self._request("ACK")
        return status

    def packet(self, pcm: bytes) -> bytes:
        self._sent += 1
        return struct.pack(
            "!BBHII", 0x80, 0, self._sent % 2**16, FRAME * self._sent, 1
        ) + _LAW.encode(pcm)

    def send_packet(self, packet: bytes) -> None:
        self._rtp.sendto(packet, self._media)

    def send(self, pcm: bytes) -> None:
        self.send_packet(self.packet(pcm))

    def receive(self) -> list[bool]:
        heard = []
        with suppress(BlockingIOError):
            while True:
                heard.append(bool(self._rtp.recv(2000)[12:].strip(b"\xff\x7f")))
        return heard

    def press(self, key: str) -> int:
        return int(self._request("INFO", "application/dtmf-relay", f"Signal={key}\r\n")[8:11])

    def hang_up(self) -> int:
        return int(self._request("BYE")[8:11])


class SocketPhone(Phone):
    """Asterisk's side of AudioSocket."""

    _SIZE = len(frame(AUDIO, bytes(2 * FRAME)))

    def __init__(self, port: int, buffer: int = 65_536) -> None:
        super().__init__(port)
        self.line, self._unread = socket.socket(), b""
        self.line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer)
        self._sockets.append(self.line)

    def dial(self) -> int:
        self.line.settimeout(_PATIENCE)
        self.line.connect(self._to)
        self.line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.line.sendall(frame(CALL_ID, uuid.UUID(self.name).bytes))
        taken = self.line.recv(1, socket.MSG_PEEK)
        self.line.setblocking(False)
        return 200 if taken else 503

    def _write(self, kind: int, payload: bytes = b"") -> int:
        with suppress(OSError):
            self.line.sendall(frame(kind, payload))
            return 200
        return 481

    def send(self, pcm: bytes) -> None:
        self._write(AUDIO, pcm)

    def receive(self) -> list[bool]:
        with suppress(OSError):
            self._unread += self.line.recv(65_536)
        whole, own = len(self._unread) // self._SIZE * self._SIZE, self._unread
        self._unread = own[whole:]
        return [
            bool(own[at + 3 : at + self._SIZE].strip(b"\0")) for at in range(0, whole, self._SIZE)
        ]

    def press(self, key: str) -> int:
        return self._write(KEY, key.encode())

    def hang_up(self) -> int:
        return self._write(END)
