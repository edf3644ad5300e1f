"""Who may ask, and how much they may send."""

import hmac
import ipaddress
import os
import re

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from senlight_affect.errors import InputError

# The second is the original server's, so that a deployment of it can switch unchanged.
KEY_VARIABLES = ("SENLIGHT_API_KEY", "VIBRATO_API_KEY")
MOST_BODY_BYTES = 1_000_000
OPEN_PATHS = ("/health", "/openapi.json")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def key_for(host: str) -> str | None:
    key = next(filter(None, (os.environ.get(name, "").strip() for name in KEY_VARIABLES)), None)
    if key is None and not is_loopback(host):
        raise InputError(f"serving on {host!r} needs an API key; set {KEY_VARIABLES[0]}")
    return key


class Guard:
    """Refuses a request before its body is parsed."""

    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self.app, self.key = app, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if refusal := self._refusal(Request(scope)):
            return await refusal(scope, receive, send)
        body, more = bytearray(), True
        while more:
            part = await receive()
            if part["type"] == "http.disconnect":
                return None
            body += part.get("body", b"")
            more = part.get("more_body", False)
            if len(body) > MOST_BODY_BYTES:
                return await _refused(413, f"body: larger than {MOST_BODY_BYTES} bytes")(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, replay, send)

    def _refusal(self, request: Request) -> JSONResponse | None:
        if request.scope["path"] in OPEN_PATHS:
            return None
        if self.key is None:
            # A web page can reach loopback under a name of its own; the Host header gives that away.
            local = is_loopback(re.sub(r":\d+$", "", request.headers.get("host", "localhost")).strip("[]").lower())
            return None if local else _refused(403, f"Host: any name but localhost needs a key in {KEY_VARIABLES[0]}")
        if (given := _given_key(request.headers)) is None:
            return JSONResponse(
                {"detail": [{"type": "missing", "loc": ["header", "X-API-KEY"], "msg": "Field required"}]}, 422
            )
        return (
            None
            if hmac.compare_digest(given.encode("latin-1"), self.key.encode())
            else _refused(401, "Invalid API key")
        )


def _given_key(headers: Headers) -> str | None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return headers.get("x-api-key", token if scheme.lower() == "bearer" else None)


def _refused(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail}, status)
