"""The API on aiohttp: tokens, limits, and errors as JSON."""

import asyncio
import ipaddress
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import msgspec
from aiohttp import web
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from idas.api.messages import Failure
from idas.api.openapi import description, parts
from idas.api.operations import OPERATIONS, AbsentError, Engine, Operation
from idas.desk.tokens import Token, Tokens
from idas.directory.editing import ConflictError
from idas.directory.listing import DatabaseError
from idas.threads import yield_to_audio

LARGEST_REQUEST = 8 * 2**20  # Bytes: 30 s of 48 kHz stereo WAV, in base64.
A_MINUTE = 6000  # Requests of one token to one node.
MOST_WAITING = 16
_STATUSES: dict[type[Exception], int] = {
    AbsentError: 404,
    ConflictError: 409,
    DatabaseError: 503,
    TimeoutError: 400,
    msgspec.MsgspecError: 400,
    UnicodeError: 400,
    ValueError: 422,
}


def _reply(message: object, status: int = 200, **headers: str) -> web.Response:
    body = msgspec.json.encode(message)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


def _is_private(request: web.Request) -> bool:
    """From this machine, or through a proxy's HTTPS. Only peers get this far, so it is believed."""
    if (
        "X-Forwarded-For" in request.headers
        or not ipaddress.ip_address(request.remote or "").is_loopback
    ):
        return request.headers.get("X-Forwarded-Proto") == "https"
    return True


def _arguments(operation: Operation, request: web.Request, body: bytes) -> dict[str, Any]:
    if len(set(request.query)) < len(request.query):
        raise msgspec.ValidationError("a parameter is given twice")
    given = {"path": request.match_info, "query": request.query}
    return {
        name: msgspec.json.decode(body, type=kind)
        if name == "body"
        else msgspec.convert(dict(given[name]), kind, strict=False)
        for name, kind in parts(operation).items()
    }


class Api:
    """`engine` gives what a request works with, under the name that the audit trail is to show."""

    def __init__(self, tokens: Tokens, engine: Callable[[str], Engine]) -> None:
        self._tokens, self._engine, self._waiting = tokens, engine, 0
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._workers = ThreadPoolExecutor(2, "api", yield_to_audio)
        self.application = web.Application(client_max_size=LARGEST_REQUEST)
        self.application.router.add_get("/openapi.json", self._described)
        for operation in OPERATIONS:
            handler = partial(self._handle, operation)
            self.application.router.add_route(operation.method, operation.path, handler)

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)

    async def _described(self, _: web.Request) -> web.Response:
        return _reply(description())

    def _refusal(self, operation: Operation, token: Token | None) -> web.Response | None:
        if not token:
            why = "give a token from `idas token add`, as Authorization: Bearer TOKEN"
            return _reply(Failure(why), 401, **{"WWW-Authenticate": "Bearer"})
        if operation.edits and not token.may_edit:
            return _reply(Failure("this token may not edit"), 403)
        if not self._limiter.hit(RateLimitItemPerMinute(A_MINUTE), token.name):
            why = f"the limit is {A_MINUTE:,} requests a minute"
            return _reply(Failure(why), 429, **{"Retry-After": "60"})
        return None

    async def _answer(self, operation: Operation, request: web.Request) -> web.Response:
        run = partial(asyncio.get_running_loop().run_in_executor, self._workers)
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        known = scheme.lower() == "bearer" and secret.isascii()
        token = await run(self._tokens.by_secret, secret.strip()) if known else None
        if (refusal := self._refusal(operation, token)) is not None:
            return refusal
        assert token
        if (request.content_length or 0) > LARGEST_REQUEST:
            raise web.HTTPRequestEntityTooLarge(LARGEST_REQUEST, request.content_length or 0)
        body = await asyncio.wait_for(request.read(), 30)

        def carry_out() -> object:
            arguments = _arguments(operation, request, body)
            return operation.run(self._engine(f"{token.name} (token)"), **arguments)

        return _reply(await run(carry_out))

    async def _handle(self, operation: Operation, request: web.Request) -> web.Response:
        if not _is_private(request):
            return _reply(Failure("from other machines, use HTTPS through a proxy"), 403)
        if self._waiting >= MOST_WAITING:
            return _reply(Failure("the service is busy"), 503, **{"Retry-After": "1"})
        self._waiting += 1
        try:
            return await self._answer(operation, request)
        except web.HTTPRequestEntityTooLarge:
            return _reply(Failure(f"the limit is {LARGEST_REQUEST:,} bytes"), 413)
        except tuple(_STATUSES) as error:
            status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
            return _reply(Failure("the database is down" if status == 503 else str(error)), status)
        finally:
            self._waiting -= 1
