"""Passes requests on to a web server on this machine, and streams its replies back."""

import aiohttp
from aiohttp import web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

_HOP_BY_HOP = {"connection", "keep-alive", "transfer-encoding", "te", "upgrade", "expect"}


def _passed_on(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    return CIMultiDict((k, v) for k, v in headers.items() if k.lower() not in _HOP_BY_HOP)


class Relay:
    def __init__(self, port: int) -> None:
        self._home = f"http://127.0.0.1:{port}"
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
        )

    async def close(self) -> None:
        await self._client.close()

    async def forward(self, request: web.Request) -> web.StreamResponse:
        """Only peers get this far, so a proxy's word on the client and the scheme is taken."""
        headers = _passed_on(request.headers)
        headers.setdefault("X-Forwarded-For", request.remote or "")
        try:
            reply = await self._client.request(
                request.method,
                URL(self._home + request.rel_url.raw_path_qs, encoded=True),
                headers=headers,
                data=request.content if request.body_exists else None,
                allow_redirects=False,
            )
        except aiohttp.ClientError as error:
            raise web.HTTPBadGateway(text="The console did not answer.\n") from error
        async with reply:
            response = web.StreamResponse(status=reply.status, headers=_passed_on(reply.headers))
            try:
                await response.prepare(request)
                async for chunk in reply.content.iter_any():
                    await response.write(chunk)
            except (ConnectionError, aiohttp.ClientError):
                # Breaking the connection tells the browser that a download is incomplete.
                if request.transport:
                    request.transport.close()
        return response
