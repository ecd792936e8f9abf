import asyncio
import socket

import numpy as np
import pytest
from aiortp import PortAllocator, RtcpByePacket, RtcpPacket, RtcpSdesPacket, RtcpSrPacket, RtpPacket
from hypothesis import given
from hypothesis import strategies as st

from acoustic.audio import FRAME
from idas.telephony.rtp import Media, Sequencer


def passed_on(first, order, silent=()):
    """The first sample of each frame that comes out. Packet n's samples are all 100 + n."""
    out = []
    sequencer = Sequencer(first, out.append)
    for n in order:
        pcm = np.full(0 if n in silent else FRAME, 100 + n, "<i2").tobytes()
        sequencer.add((first + n) % 2**16, pcm)
    return (np.frombuffer(b"".join(out), "<i2")[::FRAME] - 100).tolist()


@given(st.integers(65_500, 65_535), st.lists(st.floats(0, 3), min_size=1, max_size=60))
def test_packets_up_to_60_ms_late_come_out_in_order(first, delays):
    order = sorted(range(len(delays)), key=lambda n: n + delays[n])
    assert passed_on(first, order) == list(range(len(delays)))


@pytest.mark.parametrize(
    ("order", "silent", "expected"),
    [
        ([0, 1, 1, 0, 2], (), [0, 1, 2]),
        ([0, 1, 3, 4, 5, 6, 2, 7], (), [0, 1, 1, 3, 4, 5, 6, 7]),
        ([0, 1, 2, 3], (1, 2), [0, 3]),
        ([0, 1, 500, 501], (), [0, 1, 500, 501]),
    ],
    ids=["repeated", "lost", "keys", "another stream"],
)
def test_what_is_not_in_order(order, silent, expected):
    assert passed_on(7, order, silent) == expected


def test_it_hears_only_its_peer_and_codec_and_reports_what_passed():
    async def call(control):
        heard, media = [], await Media(8, 101, PortAllocator((41_000, 42_000))).open("127.0.0.1")
        media.on_audio, media.accepts = heard.append, "127.0.0.1".__eq__
        media.remote = "127.0.0.1", control.getsockname()[1] - 1
        for number, kind, host in ((1, 8, "127.0.0.1"), (2, 0, "127.0.0.1"), (2, 8, "192.0.2.1")):
            packet = RtpPacket(kind, 0, number, number * FRAME, 5, bytes(FRAME))
            packet.csrc = [9]
            media.datagram_received(packet.serialize(), (host, 1))
        media.datagram_received(b"\x80\x65\0\3" + bytes(7) + b"\5", ("127.0.0.1", 1))
        media._sockets[0].sendto = lambda *_: None  # Only the reports' port is ours.
        media.send(bytes(FRAME))
        await media.close()
        return heard

    with socket.socket(type=socket.SOCK_DGRAM) as control:
        control.bind(("127.0.0.1", 0))
        control.settimeout(10)
        assert list(map(len, asyncio.run(call(control)))) == [2 * FRAME]
        report, *rest = RtcpPacket.parse(control.recv(2000))
    assert list(map(type, (report, *rest))) == [RtcpSrPacket, RtcpSdesPacket, RtcpByePacket]
    assert (report.sender_info.packet_count, report.sender_info.octet_count) == (1, FRAME)
    assert [(own.ssrc, own.packets_lost) for own in report.reports] == [(5, 1)]
