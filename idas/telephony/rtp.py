"""One call's audio over RTP (RFC 3550).

aiortp gives the packets, codecs, keys and statistics. Its own session is not used: it spends more
on a call's frames than recognition does, and it drops a packet that comes late.
"""

import asyncio
import logging
import random
import secrets
import struct
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from aiortp import (
    DtmfReceiver,
    PcmConcealer,
    PortAllocator,
    RtpPacket,
    StreamStatistics,
    clock,
    get_codec,
)
from aiortp import packet as rtcp

from acoustic.audio import RATE

Address = tuple[str, int]
_HEADER = struct.Struct("!BBHII")
_PLAIN = 0x80  # Version 2, with no padding, extension or contributors.
_COMFORT_NOISE = 13
_OVERTAKING = 3  # Later packets that may come before one counts as lost.
_JUMP = 100  # A sequence number this far from the expected one starts a new stream.
_MOST_CONCEALED = 15  # Packets.
_REPORT_EVERY = 5.0  # Seconds.
_CNAME = 1
log = logging.getLogger(__name__)


class _Packet(NamedTuple):
    payload_type: int
    sequence_number: int
    timestamp: int
    ssrc: int
    payload: bytes


def _parsed(data: bytes) -> Any:
    if len(data) < _HEADER.size or data[0] != _PLAIN:
        return RtpPacket.parse(data)
    _, kind, number, timestamp, source = _HEADER.unpack_from(data)
    return _Packet(kind & 0x7F, number, timestamp, source, data[_HEADER.size :])


class Sequencer:
    """Passes audio on in its order, as soon as it can, and conceals what was lost."""

    def __init__(self, first: int, on_audio: Callable[[bytes], None]) -> None:
        self._expected, self._on_audio, self._last = first, on_audio, b""
        self._early: dict[int, bytes] = {}

    def add(self, number: int, pcm: bytes) -> None:
        """`pcm` is empty for a packet that takes a number and has no audio, such as a key."""
        ahead = (number - self._expected + _JUMP) % 2**16 - _JUMP
        if ahead >= _JUMP:
            self._expected, self._early = number, {}
        elif ahead < 0:
            return
        early, expected = self._early, self._expected
        early[number] = pcm
        if len(early) > _OVERTAKING and expected not in early:
            lost = min((own - expected) % 2**16 for own in early)
            expected = (expected + lost) % 2**16
            (concealer := PcmConcealer(RATE)).update(self._last)
            self._on_audio(concealer.conceal(min(lost, _MOST_CONCEALED) * concealer.frame_samples))
        while expected in early:
            if pcm := early.pop(expected):
                self._last = pcm
                self._on_audio(pcm)
            expected = (expected + 1) % 2**16
        self._expected = expected


class Media(asyncio.DatagramProtocol):
    """`codec` and `keys` are payload types. Only hosts that it `accepts` are heard."""

    def __init__(self, codec: int, keys: int, ports: PortAllocator) -> None:
        self.payload_type, self._keys, self._ports = codec, keys, ports
        self.codec, self.port = get_codec(codec), 0
        self.remote: Address | None = None
        self.accepts: Callable[[str], bool] = lambda _host: False
        self.on_audio: Callable[[bytes], None] = lambda _pcm: None
        self.on_key: Callable[[str], None] = lambda _key: None
        self._dtmf = DtmfReceiver(lambda key, _duration: self.on_key(key))
        self._sockets: list[asyncio.DatagramTransport] = []  # For RTP, and for RTCP.
        self._reporting: asyncio.TimerHandle | None = None
        self._own, self._first_number, self._first_time = map(secrets.randbits, (32, 16, 32))
        self._packets = self._octets = 0
        self._source: int | None = None

    async def open(self, host: str) -> Self:
        loop, pair = asyncio.get_running_loop(), await self._ports.allocate()
        self.port = pair[0]
        protocols: list[Callable[[], Any]] = [lambda: self, asyncio.DatagramProtocol]
        try:
            for protocol, port in zip(protocols, pair, strict=True):
                self._sockets.append(
                    (await loop.create_datagram_endpoint(protocol, (host, port)))[0]
                )
        except BaseException:
            await self.close()
            raise
        self._keep_reporting()
        return self

    def datagram_received(self, data: bytes, addr: Address) -> None:
        try:
            if self.accepts(addr[0]):
                self._take(_parsed(data))
        except ValueError as error:
            log.debug("Dropped a packet from %s: %s", addr[0], error)

    def _take(self, packet: Any) -> None:
        kind = packet.payload_type
        if kind not in (self.payload_type, self._keys, _COMFORT_NOISE):
            return
        if packet.ssrc != self._source:
            self._source, self._heard = packet.ssrc, StreamStatistics(RATE)
            self._sequencer = Sequencer(packet.sequence_number, self.on_audio)
        self._heard.add(packet)
        pcm = self.codec.decode(packet.payload) if kind == self.payload_type else b""
        self._sequencer.add(packet.sequence_number, pcm)
        if kind == self._keys:
            self._dtmf.handle_packet(packet)

    def send(self, payload: bytes) -> None:
        """Audio in the codec's own form, which has a byte a sample."""
        if self._sockets and self.remote:
            number, time = self._first_number + self._packets, self._first_time + self._octets
            header = _HEADER.pack(
                _PLAIN, self.payload_type, number % 2**16, time % 2**32, self._own
            )
            self._sockets[0].sendto(header + payload, self.remote)
            self._packets, self._octets = self._packets + 1, self._octets + len(payload)

    def _report(self, closing: bytes = b"") -> None:
        if not (self._packets and self.remote and self.remote[1] < 2**16 - 1):
            return
        time, received = (self._first_time + self._octets) % 2**32, []
        if self._source is not None:
            own = self._heard
            losses, latest = (own.fraction_lost, own.packets_lost), own.cycles + (own.max_seq or 0)
            block = self._source, *losses, latest % 2**32, own.jitter % 2**32, 0, 0
            received.append(rtcp.RtcpReceiverInfo(*block))
        sent = rtcp.RtcpSenderInfo(clock.current_ntp_time(), time, self._packets, self._octets)
        name = rtcp.RtcpSdesPacket(
            [rtcp.RtcpSourceInfo(self._own, [(_CNAME, b"%08x" % self._own)])]
        )
        report = bytes(rtcp.RtcpSrPacket(self._own, sent, received)) + bytes(name) + closing
        self._sockets[1].sendto(report, (self.remote[0], self.remote[1] + 1))

    def _keep_reporting(self) -> None:
        wait = _REPORT_EVERY * random.uniform(0.5, 1.5)
        self._reporting = asyncio.get_running_loop().call_later(wait, self._keep_reporting)
        self._report()

    async def close(self) -> None:
        if self._reporting:
            self._reporting.cancel()
            self._report(bytes(rtcp.RtcpByePacket([self._own])))
        while self._sockets:
            self._sockets.pop().close()
        await self._ports.release(self.port)
