"""Who may talk to the server, and how much they may send."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mobile_vla.core.wire import KEY_HEADER, KEY_VARIABLE

MAX_BODY_BYTES = 16 * 2**20
_TOO_LARGE = f"The request is over {MAX_BODY_BYTES // 2**20} MiB. Send a smaller picture."
_OPEN_PATHS = {"/health", "/docs", "/openapi.json", "/", "/console.js"}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def key_fits(offered: bytes, key: str | None) -> bool:
    return key is None or secrets.compare_digest(offered, key.encode())


class Gate:
    """A browser cannot put the key in a WebSocket's headers, so the console checks its first message instead."""

    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self._app, self._key = app, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] != "lifespan" else None
        if refusal is None:
            await self._app(scope, _limited(receive), send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, send)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if origin is not None and origin.partition("://")[2] != host:
            return 403, "Pages from other origins may not use this server."
        # A page can make its own name resolve to this machine, which would pass the check of origins.
        if self._key is None and not _names_loopback(host):
            return 403, f"Without a key this server answers only as localhost. Set {KEY_VARIABLE} to serve others."
        needs_key = scope["type"] == "http" and scope["path"] not in _OPEN_PATHS
        if needs_key and not key_fits(headers.get(KEY_HEADER, "").encode("latin-1"), self._key):
            return 403, f"The header {KEY_HEADER} is missing or wrong. Our clients take it from {KEY_VARIABLE}."
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return 413, _TOO_LARGE
        return None


def _names_loopback(host_header: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False


def _limited(receive: Receive) -> Receive:
    """For bodies that come in chunks, with no length given."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counting
