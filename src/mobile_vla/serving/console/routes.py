"""The console's page, and the socket over which its one operator watches and gives orders."""

import asyncio
import contextlib
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field, ValidationError

from mobile_vla.control.loop import Step
from mobile_vla.control.safety import STALE_S
from mobile_vla.control.station import Station
from mobile_vla.core.errors import MobileVLAError
from mobile_vla.core.images import Image, encode_jpeg
from mobile_vla.core.map_drawing import draw_map
from mobile_vla.core.overlay import with_heatmaps
from mobile_vla.core.pages import data_url
from mobile_vla.serving.gate import key_fits

_FILES = Path(__file__).parent
_PAGE_RULES = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
}
_PICTURE_PERIOD_S = 0.1
_MAP_SIZE = 440
_PING_PERIOD_S = 0.1
_SILENCE_S = 0.45
_Share = Annotated[float, Field(ge=-1, le=1)]


class Order(BaseModel):
    kind: Literal["steer", "instruct", "stop", "release", "record", "finish", "renew"]
    text: str = ""
    stick: tuple[_Share, _Share, _Share] = (0, 0, 0)


def console_routes(station: Station, key: str | None) -> APIRouter:
    router, occupied = APIRouter(include_in_schema=False), asyncio.Lock()

    @router.get("/")
    async def page() -> FileResponse:
        return FileResponse(_FILES / "index.html", headers=_PAGE_RULES)

    @router.get("/console.js")
    async def script() -> FileResponse:
        return FileResponse(_FILES / "console.js")

    @router.websocket("/console")
    async def operate(socket: WebSocket) -> None:
        await socket.accept()
        with contextlib.suppress(WebSocketDisconnect, asyncio.TimeoutError):
            if not key_fits((await asyncio.wait_for(socket.receive_text(), 10)).encode(), key):
                return await socket.close(4403, "The key is missing or wrong.")
            if occupied.locked():
                return await socket.close(4409, "Another tab is operating the robot. Close it, then reload.")
            async with occupied:
                senders = [asyncio.create_task(send(socket, station)) for send in (_send_states, _send_pictures)]
                try:
                    await _take_orders(socket, station)
                finally:
                    station.let_go()
                    for sender in senders:
                        sender.cancel()
                    await asyncio.gather(*senders, return_exceptions=True)

    return router


async def _take_orders(socket: WebSocket, station: Station) -> None:
    """The page answers every state that it is sent, so silence means that nobody can press stop."""
    while True:
        try:
            _obey(Order.model_validate_json(await asyncio.wait_for(socket.receive_text(), _SILENCE_S)), station)
        except asyncio.TimeoutError:
            station.cancel()
        except (MobileVLAError, ValidationError) as error:
            station.message = str(error)


def _obey(order: Order, station: Station) -> None:
    match order.kind:
        case "steer":
            station.steer(*order.stick)
        case "instruct":
            station.instruct(order.text)
        case "stop":
            station.emergency_stop()
        case "release":
            station.release()
        case "record":
            station.record(order.text)
        case "finish":
            station.finish_recording()
        case "renew":
            station.renew_stage()


async def _send_states(socket: WebSocket, station: Station) -> None:
    while True:
        await socket.send_json(_state(station))
        await asyncio.sleep(_PING_PERIOD_S)


def _state(station: Station) -> dict[str, Any]:
    log = station.hand.log
    return {
        "message": station.message,
        "driving": station.instruction,
        "stopped": station.loop.emergency.engaged,
        "recorded": None if log is None else len(log),
        "stale": station.loop.robot.vitals().frame_age_s > STALE_S,
        "room": station.stage and station.stage.describe(),
        "decisions": [
            {
                "twist": step.twist,
                "label": "arrived" if step.decision.done else step.decision.label,
                "latency_ms": 1000 * step.latency_s,
            }
            for step in list(station.steps)[::-1]
        ],
    }


async def _send_pictures(socket: WebSocket, station: Station) -> None:
    """A decision's pictures are drawn and sent once. Null takes them off the page."""
    shown: Step | None = None
    while True:
        try:
            pictures: dict[str, Any] = {"camera": await asyncio.to_thread(_camera_picture, station)}
            newest = next(reversed(list(station.steps)), None)
            if newest is not shown:
                pictures["decision"] = newest and await asyncio.to_thread(_decision_pictures, newest)
                shown = newest
            await socket.send_json(pictures)
        except MobileVLAError as error:
            station.message = f"The camera's picture cannot be shown. {error}"
        await asyncio.sleep(_PICTURE_PERIOD_S)


def _camera_picture(station: Station) -> str:
    return _jpeg_url(station.loop.robot.observe().rgb)


def _decision_pictures(step: Step) -> dict[str, Any]:
    """Heatmaps are drawn on the frame that they were made from, since the live one has moved on."""
    decision = step.decision
    return {
        "heatmaps": _jpeg_url(with_heatmaps(step.observation.rgb, decision)),
        "has_floor": decision.floor is not None,
        "world": decision.map and _jpeg_url(np.asarray(draw_map(decision.map, _MAP_SIZE)), 88),
        "label": decision.label,
    }


def _jpeg_url(rgb: Image, quality: int = 70) -> str:
    return data_url(encode_jpeg(rgb, quality), "image/jpeg")
