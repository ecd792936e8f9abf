"""Takes SIP calls over UDP, directly or registered to a PBX."""

import asyncio
import logging
import re
import socket
from functools import partial
from typing import Any

from aiortp import PortAllocator
from aiosipua import (
    IncomingCall,
    Registration,
    SdpMessage,
    SipDigestAuth,
    SipRequest,
    SipResponse,
    SipUAC,
    SipUAS,
    parse_sdp,
)
from aiosipua.dialog import DialogState, create_dialog_from_request
from aiosipua.transport import UdpSipTransport
from aiosipua.utils import format_addr

from idas.settings import Registrar
from idas.telephony.exchange import Exchange
from idas.telephony.rtp import Address
from idas.telephony.sip_line import G711, MediaError, SipLine, codec_for, open_media

_RING = 0.25  # Seconds, in which the caller may still cancel.
_REGISTER_AGAIN = 30.0
_SIGNAL = re.compile(r"(?:^|Signal\s*=\s*)(\d+|[*#])\s*$", re.MULTILINE)
log = logging.getLogger(__name__)


class _Datagrams(UdpSipTransport, asyncio.DatagramProtocol):
    """The library's own protocol asserts a base class that Python 3.11's transport lacks."""

    async def start(self) -> None:
        loop = asyncio.get_running_loop()
        self._udp_transport, _ = await loop.create_datagram_endpoint(lambda: self, self.local_addr)

    def datagram_received(self, data: bytes, addr: Address) -> None:
        self._dispatch(data, addr[:2])


def _keep_proxies(call: IncomingCall) -> None:
    """RFC 3261, 12.1.1: answers repeat Record-Route, and our requests follow it in its order.

    The library does not repeat it, and reverses it.
    """
    proxies, respond = call.invite.headers.get("record-route"), call.dialog.create_response

    def with_proxies(request: SipRequest, status: int, *more: Any, **options: Any) -> SipResponse:
        response = respond(request, status, *more, **options)
        for proxy in proxies if request is call.invite and 100 < status < 300 else ():
            response.headers.append("Record-Route", proxy)
        return response

    call.dialog.route_set = list(proxies)
    call.dialog.create_response = with_proxies  # type: ignore[method-assign,assignment]


class SipServer(SipUAS):
    """It overrides private parts of aiosipua, which is why that is pinned."""

    def __init__(self, exchange: Exchange, port: int, registrar: Registrar | None = None) -> None:
        network = exchange.network
        transport = _Datagrams(local_addr=(network.listen, port))
        advertised = network.advertise or network.listen, port
        self._client = SipUAC(transport, advertised_addr=advertised)
        super().__init__(transport, user_agent="idas", uac=self._client, advertised_addr=advertised)
        self._exchange, self._registrar = exchange, registrar
        self._ports = PortAllocator(network.rtp_ports)
        self._lines: dict[str, SipLine] = {}
        self._ringing: set[asyncio.Task[None]] = set()
        self._handlers["INFO"] = self._info
        self.on_invite, self.on_reinvite, self.on_ack_timeout = (
            self._invited,
            self._reinvited,
            self._ended,
        )
        self.on_bye = lambda call, _request: self._ended(call)
        self.on_update = self._updated
        self.on_transfer_progress = lambda call_id, status, _reason: self._progress(call_id, status)

    async def start(self) -> None:
        await super().start()
        if (settings := self._registrar) is None:
            return
        loop = asyncio.get_running_loop()
        family = socket.AF_INET6 if ":" in self._exchange.network.listen else socket.AF_INET
        host = str((await loop.getaddrinfo(settings.host, settings.port, family=family))[0][4][0])
        if not self._exchange.allows(host):
            raise ValueError(f"the registrar's address, {host}, is not among the peers")
        auth = SipDigestAuth(username=settings.user, password=settings.password)
        registration = Registration(
            self._client, f"sip:{settings.user}@{settings.host}", (host, settings.port), auth=auth
        )
        registration.on_registered = lambda _: log.info("Registered to %s", settings.host)
        registration.on_failed = lambda _, status, reason: log.error(
            "%s refused our registration: %d %s", settings.host, status, reason
        )
        self._ringing.add(asyncio.create_task(self._stay_registered(registration)))

    async def _stay_registered(self, registration: Registration) -> None:
        """The library refreshes a registration, but does not retry one that failed or was lost."""
        while True:
            if registration.state.value != "registered":
                registration.register()
            await asyncio.sleep(_REGISTER_AGAIN)

    async def stop(self) -> None:
        for task in self._ringing:
            task.cancel()
        await super().stop()

    def _on_message(self, msg: SipRequest | SipResponse, addr: Address) -> None:
        if not self._exchange.allows(addr[0]):
            return
        known = self.get_call(msg.call_id or "")
        if isinstance(msg, SipResponse):
            if msg.cseq and msg.cseq.method == "REFER" and msg.status_code >= 300:
                self._progress(msg.call_id or "", 500)
        elif known and msg.method == "INVITE" and msg.cseq == known.invite.cseq:
            return  # A retransmission. Our answer is being retransmitted too.
        try:
            super()._on_message(msg, addr)
        except Exception as error:  # A malformed message costs at most its own call.
            log.warning("Dropped a SIP message from %s: %r", addr[0], error)

    def _send_error(
        self, request: SipRequest, status_code: int, reason: str, **options: Any
    ) -> None:
        """Within a dialog, the library's reply would have a second To tag."""
        if options or not (request.to_addr and request.to_addr.tag):
            return super()._send_error(request, status_code, reason, **options)
        dialog = create_dialog_from_request(request)
        self.transport.send_reply(dialog.create_response(request, status_code, reason))

    def _handle_options(self, request: SipRequest, addr: Address) -> None:
        """A proxy asks this to learn whether a call would be taken (RFC 3261, section 11.2)."""
        if self._exchange.is_full and not self.get_call(request.call_id or ""):
            return self._send_error(request, 503, "Service Unavailable")
        super()._handle_options(request, addr)

    def _forget(self, call: IncomingCall) -> None:
        self._lines.pop(call.call_id, None)
        self._calls.pop(call.call_id, None)
        self._remove_invite_transaction(call.invite)

    def _invited(self, call: IncomingCall) -> None:
        _keep_proxies(call)
        self._ringing.add(task := asyncio.create_task(self._pick_up(call)))
        task.add_done_callback(self._ringing.discard)

    async def _pick_up(self, call: IncomingCall) -> None:
        exchange, offer = self._exchange, call.sdp_offer
        if exchange.refuses():
            call.reject(503)
            return self._forget(call)
        try:
            codec = codec_for(offer, G711)
            call.ringing()
            await asyncio.sleep(_RING)
            assert offer
            media = await open_media(offer, codec, exchange.network.listen, self._ports)
        except (MediaError, OSError, RuntimeError) as error:
            log.info("Refused a call from %s: %s", call.source_addr[0], error)
            call.reject(488 if isinstance(error, MediaError) else 503)
            return self._forget(call)
        if (cancelled := call.dialog.state == DialogState.TERMINATED) or exchange.refuses():
            if not cancelled:
                call.reject(503)
            await media.close()
            return self._forget(call)
        domain = self._registrar.host if self._registrar else format_addr(*call.source_addr)
        self._lines[call.call_id] = line = SipLine(exchange, call, media, self._client, domain)
        line.on_closed = partial(self._forget, call)
        call.accept(line.agree(offer))
        exchange.take(line)

    def _reinvited(self, call: IncomingCall) -> None:
        try:
            call.accept(
                self._lines[call.call_id].agree(call.sdp_offer if call.invite.body else None)
            )
        except MediaError:
            self._send_error(call.invite, 488, "Not Acceptable Here")  # The call goes on as it was.

    def _updated(self, call: IncomingCall, request: SipRequest) -> SdpMessage | None:
        return self._lines[call.call_id].agree(parse_sdp(request.text)) if request.body else None

    def _ended(self, call: IncomingCall) -> None:
        if line := self._lines.get(call.call_id):
            line.lost()

    def _progress(self, call_id: str, status: int) -> None:
        if line := self._lines.get(call_id):
            line.progress(status)

    def _info(self, request: SipRequest, _addr: Address) -> None:
        call = self.get_call(request.call_id or "")
        if not call or call.call_id not in self._lines:
            return self._send_error(request, 481, "Call/Transaction Does Not Exist")
        # A retransmission is answered again, but its key counts once.
        repeated = request.cseq and request.cseq.seq == call.dialog.remote_cseq
        if repeated or self._validate_in_dialog(call.dialog, request):
            self.transport.send_reply(call.dialog.create_response(request, 200, "OK"))
            if (
                not repeated
                and "dtmf" in (request.content_type or "")
                and (signal := _SIGNAL.search(request.text))
            ):
                self._lines[call.call_id].pressed({"10": "*", "11": "#"}.get(signal[1], signal[1]))
