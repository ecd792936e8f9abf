"""One SIP call: its RTP session, changes of media, and transfer by REFER."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from aiortp import PortAllocator
from aiosipua import IncomingCall, SdpMessage, SipUAC, negotiate_sdp

from idas.telephony.exchange import Exchange
from idas.telephony.line import Transfer
from idas.telephony.rtp import Media
from idas.telephony.stream import StreamLine

G711 = [0, 8]
_RINGING = 40.0  # Seconds that a transfer may ring.
_OUTCOMES = dict.fromkeys((486, 600, 603), Transfer.BUSY) | dict.fromkeys(
    (408, 480, 487), Transfer.NO_ANSWER
)


class MediaError(ValueError):
    """An offer that we cannot take."""


def _key_payload(offer: SdpMessage) -> int:
    codecs = offer.audio.codecs if offer.audio else []
    events = (
        c for c in codecs if c.encoding_name.lower() == "telephone-event" and c.clock_rate == 8000
    )
    return next((codec.payload_type for codec in events), 0)


def codec_for(offer: SdpMessage | None, usable: list[int]) -> int:
    if not (offer and offer.audio and offer.rtp_address and offer.audio.proto == "RTP/AVP"):
        raise MediaError("no plain RTP audio is offered")
    if not (shared := [c.payload_type for c in offer.audio.codecs if c.payload_type in usable]):
        raise MediaError("G.711 is not offered")
    return shared[0]


async def open_media(offer: SdpMessage, codec: int, listen: str, ports: PortAllocator) -> Media:
    return await Media(codec, _key_payload(offer) or 101, ports).open(listen)


class SipLine(StreamLine):
    kind = "sip"

    def __init__(
        self, exchange: Exchange, call: IncomingCall, media: Media, uac: SipUAC, domain: str
    ) -> None:
        self._network, self._call, self._media = exchange.network, call, media
        self._uac, self._domain = uac, domain
        super().__init__(exchange.voice, call.caller)
        self._transfer: asyncio.Future[Transfer] | None = None
        self._answer: SdpMessage | None = None
        self._remote, self._version, self._closed = "", 0, False
        self.on_closed: Callable[[], None] = lambda: None
        media.accepts = lambda host: host == self._remote or self._network.allows(host)
        media.on_audio, media.on_key = self.received, self.pressed

    def agree(self, offer: SdpMessage | None) -> SdpMessage:
        """Follow an offer, which may hold the call or move its audio, and answer it."""
        if offer is None and self._answer:
            return self._answer
        codec = codec_for(offer, [self._media.payload_type])
        assert offer and offer.audio and offer.rtp_address
        address, session = (
            self._network.advertise or self._network.listen,
            str(int(self.id[:8], 16)),
        )
        self._answer, _ = negotiate_sdp(
            offer, address, self._media.port, [codec], _key_payload(offer), session_id=session
        )
        self._version += 1  # RFC 3264: a peer may ignore an answer whose version has not grown.
        self._answer.origin.session_version = str(self._version)
        self._remote = offer.rtp_address[0]
        self.held = offer.audio.direction in ("sendonly", "inactive") or self._remote == "0.0.0.0"
        if not self.held:
            self._media.remote = offer.rtp_address
        return self._answer

    def _encoded(self, pcm: bytes) -> bytes:
        return self._media.codec.encode(pcm)

    def _send(self, frame: bytes) -> None:
        self._media.send(frame)

    def progress(self, status: int) -> None:
        """A status from the NOTIFY of a transfer, or the refusal of its REFER."""
        if self._transfer and not self._transfer.done() and status >= 200:
            self._transfer.set_result(
                Transfer.CONNECTED if status < 300 else _OUTCOMES.get(status, Transfer.FAILED)
            )

    def lost(self) -> None:
        self.progress(200)  # Some phones hang up on us as soon as they have dialled.
        super().lost()

    async def transfer(self, number: str) -> Transfer:
        await self._until(lambda: not self.held)
        self._transfer = asyncio.get_running_loop().create_future()
        self._uac.send_refer(
            self._call.dialog, f"sip:{number}@{self._domain}", self._call.source_addr
        )
        with suppress(TimeoutError):
            if (result := await asyncio.wait_for(self._transfer, _RINGING)) == Transfer.CONNECTED:
                await self.hang_up()
            return result
        return Transfer.NO_ANSWER

    async def _close(self) -> None:
        if not self._closed:
            self._closed = True
            self._call.hangup()
            await self._media.close()
            self.on_closed()
