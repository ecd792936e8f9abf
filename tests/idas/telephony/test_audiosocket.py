import asyncio
import urllib.error
import uuid

import numpy as np
import pytest
import soxr

from idas.settings import Network
from idas.telephony.audiosocket import AUDIO, CALL_ID, END, KEY, frame, read_frame
from idas.telephony.stream import to_pcm


async def connect(served, call_id):
    reader, writer = await asyncio.open_connection("127.0.0.1", served.audiosocket)
    writer.write(frame(CALL_ID, call_id.bytes))
    return reader, writer


def test_a_call_at_16_khz_in_odd_frames_is_answered_and_transferred(served, speak):
    call_id, sizes = uuid.uuid4(), set()

    async def call():
        reader, writer = await connect(served, call_id)
        moves, quiet, heard = ["Anderson", "Peter", "2"], 0, False
        while (message := await read_frame(reader))[0] != END:
            sizes.add((message[0], len(message[1])))
            quiet, heard = (0, True) if any(message[1]) else (quiet + 1, heard)
            if heard and quiet == 35 and moves:
                move, heard = moves.pop(0), False
                pcm = to_pcm(soxr.resample(np.r_[speak(move), speak("")], 8000, 16_000))
                frames = [frame(0x12, pcm[n : n + 1234]) for n in range(0, len(pcm), 1234)]
                writer.write(frame(KEY, b"2") if move == "2" else b"".join(frames))
        writer.close()

    asyncio.run(asyncio.wait_for(call(), 60))
    assert sizes == {(AUDIO, 320)}
    assert [served.get(f"/transfer/{call_id}") for _ in range(2)] == ["5836", ""]


@pytest.mark.parametrize(
    "junk", [frame(0x77, b"?") + frame(AUDIO, b"odd") + frame(0xFF), b"\x10\x01\x40cut"]
)
def test_a_malformed_or_vanishing_peer_ends_only_its_own_call(served, junk):
    async def call():
        (good, kept), (_, bad) = [await connect(served, uuid.uuid4()) for _ in range(2)]
        bad.write(junk)
        bad.close()
        kinds = {(await read_frame(good))[0] for _ in range(15)}
        kept.close()
        return kinds

    assert asyncio.run(call()) == {AUDIO}


@pytest.mark.parametrize("header", [{"Origin": "https://other.example"}, {"Host": "other.example"}])
def test_other_sites_cannot_use_the_phone(served, header):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        served.get("/call", **header)


def test_only_named_peers_are_allowed():
    network = Network(listen="192.0.2.1", peers=("192.0.2.0/28",))
    assert [network.allows(peer) for peer in ("192.0.2.9", "192.0.2.99", "127.0.0.1")] == [
        True,
        False,
        True,
    ]
    assert not Network().allows("192.0.2.9")
