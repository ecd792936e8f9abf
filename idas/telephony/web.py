"""The web server: the browser phone, health, Asterisk's transfers, and the console's door."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path

from aiohttp import WSMsgType, web
from aiohttp.http import HttpProcessingError
from yarl import URL

from idas.telephony.exchange import Exchange
from idas.telephony.line import Transfer
from idas.telephony.relay import Relay
from idas.telephony.stream import StreamLine

_PAGE = Path(__file__).parent / "phone"
_RATES = range(8000, 192_001)
_LARGEST_MESSAGE, _UNSENT = 65_536, 200
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_METRICS = "text/plain; version=0.0.4; charset=utf-8"
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp would log a malformed request with a traceback, and quote its headers."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


logging.getLogger("aiohttp.server").addFilter(_is_our_fault)


class _BrowserLine(StreamLine):
    kind, can_transfer = "browser", False

    def __init__(self, exchange: Exchange) -> None:
        super().__init__(exchange.voice)
        self.outbox: asyncio.Queue[bytes | str | None] = asyncio.Queue()

    def _send(self, pcm: bytes) -> None:
        self.outbox.put_nowait(pcm)
        if self.outbox.qsize() > _UNSENT:
            self.lost()

    def caption(self, who: str, text: str) -> None:
        if text:
            self.outbox.put_nowait(json.dumps({"who": who, "text": text}))

    async def transfer(self, number: str) -> Transfer:
        return Transfer.FAILED

    async def _close(self) -> None:
        self.outbox.put_nowait(None)

    async def deliver(self, socket: web.WebSocketResponse) -> None:
        with suppress(ConnectionError):
            while (message := await self.outbox.get()) is not None:
                await (
                    socket.send_str(message)
                    if isinstance(message, str)
                    else socket.send_bytes(message)
                )
        await socket.close()


class WebServer:
    """`examples` are requests that the phone suggests. Other paths go to the `console`'s port.

    `fault` names whatever would now make a call fail. `mounted` goes by the paths' starts.
    """

    def __init__(
        self,
        exchange: Exchange,
        destinations: MutableMapping[str, str],
        examples: list[str],
        console: int,
        fault: Callable[[], str],
        metrics: Callable[[], bytes],
        mounted: Mapping[str, web.Application],
    ) -> None:
        self._fault, self._metrics_page = fault, metrics
        self._exchange, self._destinations, self._examples = exchange, destinations, examples
        self._console = Relay(console)
        application = web.Application(middlewares=[self._guard])
        routes = {
            "/phone": self._page,
            "/phone/": self._page,
            "/about": self._about,
            "/healthz": self._healthy,
            "/readyz": self._ready,
            "/metrics": self._metrics,
            "/call": self._call,
        }
        application.add_routes([web.get(path, handler) for path, handler in routes.items()])
        application.add_routes(
            [web.get("/transfer/{call_id}", self._transfer), web.static("/phone", _PAGE)]
        )
        for prefix, own in mounted.items():
            application.add_subapp(prefix, own)
        application.add_routes([web.route("*", "/{path:.*}", self._console.forward)])
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)

    async def start(self, port: int) -> int:
        await self._runner.setup()
        await web.TCPSite(self._runner, self._exchange.network.listen, port).start()
        return int(self._runner.addresses[0][1])

    async def stop(self) -> None:
        await self._console.close()
        await self._runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Another site must not place calls through a visitor's browser, under any name for us."""
        network, origin = (
            self._exchange.network,
            URL(request.headers.get("Origin", str(request.url))),
        )
        ours = {"localhost", "127.0.0.1", "::1", network.listen, network.advertise, *network.hosts}
        same_site = request.url.host in ours and origin.raw_authority == request.url.raw_authority
        if not self._exchange.allows(request.remote or "") or not (
            same_site or request.path in ("/healthz", "/readyz")
        ):
            raise web.HTTPForbidden(text="Not among the peers or hosts in the settings.\n")
        response = await handler(request)
        if not response.prepared:
            response.headers.update(_HEADERS)
        return response

    async def _page(self, _: web.Request) -> web.StreamResponse:
        return web.FileResponse(_PAGE / "index.html")

    async def _about(self, _: web.Request) -> web.Response:
        return web.json_response(
            {"language": self._exchange.voice.language.code, "examples": self._examples}
        )

    async def _healthy(self, _: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    async def _ready(self, _: web.Request) -> web.Response:
        exchange = self._exchange
        cause = "draining" if exchange.draining else "full" if exchange.is_full else self._fault()
        return web.Response(text=f"{cause or 'ready'}\n", status=503 if cause else 200)

    async def _metrics(self, _: web.Request) -> web.Response:
        return web.Response(body=self._metrics_page(), headers={"Content-Type": _METRICS})

    async def _transfer(self, request: web.Request) -> web.Response:
        """Blank if the call was not transferred. A number is given once."""
        return web.Response(text=self._destinations.pop(request.match_info["call_id"].lower(), ""))

    async def _call(self, request: web.Request) -> web.StreamResponse:
        """Binary messages are 16-bit audio, theirs at ?rate= and ours at 8 kHz; text is a key."""
        rate = request.query.get("rate", "8000")
        if not (rate.isdecimal() and len(rate) < 7 and int(rate) in _RATES):
            raise web.HTTPBadRequest(text="The rate must be 8000 to 192000.\n")
        if self._exchange.refuses():
            raise web.HTTPServiceUnavailable
        socket = web.WebSocketResponse(max_msg_size=_LARGEST_MESSAGE, heartbeat=10, compress=False)
        await socket.prepare(request)
        self._exchange.take(line := _BrowserLine(self._exchange))
        delivery = asyncio.create_task(line.deliver(socket))
        try:
            async for message in socket:
                if message.type == WSMsgType.BINARY:
                    line.received(message.data, int(rate))
                elif message.type == WSMsgType.TEXT:
                    line.pressed(message.data)
                await asyncio.sleep(0)
        finally:
            line.lost()
        await delivery
        return socket
