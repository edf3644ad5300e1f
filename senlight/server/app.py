"""The application, and running it. Message text is neither logged nor quoted in an error."""

import socket
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import APIKeyHeader

from senlight.server.affect import affect_routes
from senlight.server.guards import Guard, key_for
from senlight_affect.errors import InputError
from senlight_affect.reading import PROTOCOL_VERSION
from senlight_reader.reader import Reader

# The protocol answers these faults in a body's shape with 422, and a broken rule with 400.
SHAPE_FAULTS = ("json_invalid", "model_attributes_type", "model_type")


def create_app(load_reader: Callable[[], Reader], key: str | None = None) -> FastAPI:
    started = time.monotonic()
    reader = load_reader()
    load_ms = round(1000 * (time.monotonic() - started))
    app = FastAPI(
        title="Senlight",
        version=version("senlight"),
        # These pages load their scripts from the network.
        docs_url=None,
        redoc_url=None,
        # The original reads a body with no Content-Type as JSON.
        strict_content_type=False,
    )
    app.add_middleware(Guard, key=key)
    # The guard checks the key; this only describes it in OpenAPI.
    described = [Security(APIKeyHeader(name="X-API-KEY", auto_error=False))] if key else []
    app.include_router(affect_routes(reader), dependencies=described)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "version": PROTOCOL_VERSION, "model_load_ms": load_ms}

    @app.exception_handler(RequestValidationError)
    async def refuse(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = [{name: fault[name] for name in ("type", "loc", "msg")} for fault in error.errors()]
        if shapes := list(filter(_is_about_shape, faults)):
            return JSONResponse({"detail": shapes[:10]}, 422)
        field = ".".join(map(str, faults[0]["loc"][1:]))
        return JSONResponse({"detail": f"{field}: {faults[0]['msg'].removeprefix('Value error, ')}"}, 400)

    return app


def _is_about_shape(fault: dict[str, Any]) -> bool:
    whole = fault["loc"][-1] in ("body", "messages", "requests")
    return fault["type"] in SHAPE_FAULTS or (whole and fault["type"] != "value_error")


def run_server(load_reader: Callable[[], Reader], host: str, port: int) -> None:
    key = key_for(host)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    with listener:
        # Accepted sockets inherit this. Without it each reply on a kept connection waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = create_app(load_reader, key)
        print(f"Serving on http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}", file=sys.stderr)
        # No access log: a client could put text in a query string.
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
