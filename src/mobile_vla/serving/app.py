"""The server."""

import contextlib
import os
import socket
from collections.abc import Callable
from dataclasses import replace
from types import FrameType

import numpy as np
import uvicorn
from fastapi import FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import APIKeyHeader

from mobile_vla.control.station import Station
from mobile_vla.core.camera import Camera
from mobile_vla.core.errors import InputError, MobileVLAError
from mobile_vla.core.motion import Pose
from mobile_vla.core.policy import Context, Policy
from mobile_vla.core.settings import first_fault
from mobile_vla.core.wire import KEY_HEADER, KEY_VARIABLE
from mobile_vla.serving.console.routes import console_routes
from mobile_vla.serving.gate import Gate, is_loopback
from mobile_vla.serving.legacy import legacy_routes
from mobile_vla.serving.sessions import STEP_SCHEMAS, session_routes
from mobile_vla.serving.workers import Workers


def key_for(host: str) -> str | None:
    key = os.environ.get(KEY_VARIABLE) or None
    if key is None and not is_loopback(host):
        raise InputError(
            f"Listening on {host} lets other machines in, and needs a key. Set the variable {KEY_VARIABLE}."
        )
    return key


def _warm_up(policy: Policy) -> None:
    """On a blank frame. A policy that refuses this made-up input, as one that needs a scan may, is not broken."""
    instruction, context = "stop", Context(captured_at_s=0.0, odometry=Pose())
    if policy.spec.needs_camera:
        # A stop needs no perception, and would leave the slowest models cold.
        instruction, context = "go to the chair", replace(context, camera=Camera(fov_deg=80, height_m=0.4))
    with contextlib.suppress(InputError):
        policy.start(instruction).step(np.zeros((*policy.spec.image_size, 3), np.uint8), context)


def create_app(
    policy: Policy, name: str, key: str | None = None, capacity: int = 8, station: Station | None = None
) -> FastAPI:
    """Warms the policy up first, so a server that answers at all is ready. With a `station` it has the console."""
    _warm_up(policy)
    # The page at /docs runs a script from the internet, which must not share an origin with a robot's controls.
    app = FastAPI(title="mobile-vla", docs_url=None if station else "/docs", redoc_url=None)
    app.add_middleware(Gate, key=key)
    workers, documented_key = (
        Workers(capacity),
        [Security(APIKeyHeader(name=KEY_HEADER, auto_error=False))] if key else [],
    )
    app.include_router(session_routes(policy, workers), dependencies=documented_key)
    app.include_router(
        legacy_routes(policy, name, str(getattr(policy, "device", "unknown")), workers), dependencies=documented_key
    )
    if station:
        app.include_router(console_routes(station, key))
    schemas = app.openapi()["components"]["schemas"]
    schemas.update(STEP_SCHEMAS | schemas)

    @app.exception_handler(MobileVLAError)
    async def refuse(request: Request, error: MobileVLAError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400 if isinstance(error, InputError) else 500)

    @app.exception_handler(RequestValidationError)
    async def refuse_malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own reply would send the whole picture back.
        return JSONResponse({"detail": f"{first_fault(error.errors())}."}, 422)

    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --host or --port."
        ) from error
    # Accepted sockets inherit this. Without it each reply would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    on_signal: Callable[[], None]

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.on_signal()
        super().handle_exit(sig, frame)


def server_for(app: FastAPI, on_signal: Callable[[], None] = lambda: None) -> uvicorn.Server:
    """`on_signal` is called at once, before the server waits for its requests to end."""
    config = uvicorn.Config(
        app, log_level="warning", proxy_headers=False, ws_max_size=2**16, timeout_graceful_shutdown=2
    )
    server = _Server(config)
    server.on_signal = on_signal
    return server
