"""Asterisk's AudioSocket: a type byte, a big-endian 16-bit length, and the payload."""

import asyncio
import logging
import socket
import uuid
from collections import OrderedDict
from contextlib import suppress

from idas.telephony.exchange import Exchange
from idas.telephony.line import Transfer
from idas.telephony.stream import StreamLine

END, CALL_ID, KEY, AUDIO, ERROR = 0x00, 0x01, 0x03, 0x10, 0xFF
_RATES = dict(
    enumerate((8000, 12_000, 16_000, 24_000, 32_000, 44_100, 48_000, 96_000, 192_000), AUDIO)
)
_FIRST_FRAME = 5.0  # Seconds.
_UNREAD = 64_000  # Bytes that a vanished peer may leave unread: four seconds.
_KEPT_DESTINATIONS = 1000
_AT_ONCE = 4096  # Bytes.
log = logging.getLogger(__name__)


def frame(kind: int, payload: bytes = b"") -> bytes:
    return bytes([kind]) + len(payload).to_bytes(2) + payload


async def read_frame(reader: asyncio.StreamReader) -> tuple[int, bytes]:
    header = await reader.readexactly(3)
    return header[0], await reader.readexactly(int.from_bytes(header[1:]))


def split_frames(data: bytes) -> tuple[list[tuple[int, bytes]], bytes]:
    """The whole frames that it starts with, and the rest."""
    frames, at = [], 0
    while (end := at + 3 + int.from_bytes(data[at + 1 : at + 3])) <= len(data):
        frames.append((data[at], data[at + 3 : end]))
        at = end
    return frames, data[at:]


class _AudioSocketLine(StreamLine):
    kind = "audiosocket"

    def __init__(
        self, server: "AudioSocketServer", call_id: str, writer: asyncio.StreamWriter
    ) -> None:
        super().__init__(server.exchange.voice)
        self._server, self.call_id, self._writer = server, call_id, writer
        self.can_transfer = server.can_transfer
        # Or the system would hold minutes of audio for a peer that has stopped reading.
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 8192)

    def _send(self, pcm: bytes) -> None:
        if self._writer.is_closing() or self._writer.transport.get_write_buffer_size() > _UNREAD:
            self._writer.transport.abort()  # Closing would wait for it to read.
            self.lost()
        else:
            self._writer.write(frame(AUDIO, pcm))

    async def listen(self, reader: asyncio.StreamReader) -> None:
        unread = b""
        with suppress(OSError):
            while more := await reader.read(_AT_ONCE):
                frames, unread = split_frames(unread + more)
                for kind, payload in frames:
                    if kind in _RATES:
                        self.received(payload, _RATES[kind])
                    elif kind == KEY:
                        self.pressed(payload.decode("latin-1"))
                    elif kind in (END, ERROR):
                        return self.lost()
                if len(more) == _AT_ONCE:
                    await asyncio.sleep(0)  # A peer that floods must not starve the other calls.
        self.lost()

    async def transfer(self, number: str) -> Transfer:
        """No frame carries a transfer: the dialplan asks for the number, and dials it."""
        destinations = self._server.destinations
        destinations[self.call_id] = number
        if len(destinations) > _KEPT_DESTINATIONS:
            destinations.popitem(last=False)
        await self.hang_up()
        return Transfer.CONNECTED

    async def _close(self) -> None:
        if not self._writer.is_closing():
            self._writer.write(frame(END))
            self._writer.close()


class AudioSocketServer:
    """Calls can be transferred only where a web server tells the dialplan their `destinations`."""

    def __init__(self, exchange: Exchange, can_transfer: bool) -> None:
        self.exchange, self.can_transfer = exchange, can_transfer
        self.destinations: OrderedDict[str, str] = OrderedDict()

    async def start(self, port: int) -> int:
        self._server = await asyncio.start_server(
            self._connected, self.exchange.network.listen, port
        )
        return int(self._server.sockets[0].getsockname()[1])

    async def stop(self) -> None:
        self._server.close()

    async def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            if self.exchange.allows(writer.get_extra_info("peername")[0]):
                kind, payload = await asyncio.wait_for(read_frame(reader), _FIRST_FRAME)
                if kind == CALL_ID and len(payload) == 16 and not self.exchange.refuses():
                    line = _AudioSocketLine(self, str(uuid.UUID(bytes=payload)), writer)
                    self.exchange.take(line)
                    await line.listen(reader)
        except (asyncio.IncompleteReadError, TimeoutError, OSError) as error:
            log.info("An AudioSocket peer sent no call id (%r)", error)
        finally:
            writer.close()
