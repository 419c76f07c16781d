"""The API for new clients: independent sessions, binary pictures, and the whole decision."""

import secrets
from typing import Annotated

from cachetools import TTLCache
from fastapi import APIRouter, Header, HTTPException, Request
from pydantic import BaseModel, ValidationError

from mobile_vla.core.errors import InputError
from mobile_vla.core.images import Image, decode_image
from mobile_vla.core.policy import Context, Policy, PolicySpec, Session
from mobile_vla.core.settings import first_fault
from mobile_vla.core.wire import CONTEXT_HEADER, Opened, WireContext, WireDecision, WireStep, from_base64
from mobile_vla.serving.workers import Workers

MOST_SESSIONS = 256
IDLE_LIMIT_S = 600.0
_STEP_SCHEMA = WireStep.model_json_schema(ref_template="#/components/schemas/{model}")
STEP_SCHEMAS = _STEP_SCHEMA.pop("$defs")
"""Those that the step's body refers to. FastAPI does not find them, since the route reads its body itself."""
_PICTURE = {"schema": {"type": "string", "format": "binary"}}
_BODY = {"content": {"image/jpeg": _PICTURE, "image/png": _PICTURE, "application/json": {"schema": _STEP_SCHEMA}}}


class Opening(BaseModel):
    instruction: str


def _read_step(body: bytes, header: str) -> tuple[Image, Context]:
    """A body is told by its first byte, since clients label pictures with any type."""
    in_body = body[:64].lstrip().startswith(b"{")
    if in_body and header != "{}":
        raise InputError(f"A JSON body holds its own `context`. Leave out the header {CONTEXT_HEADER}.")
    try:
        if in_body:
            step = WireStep.model_validate_json(body)
            picture, context = from_base64(step.image, "The image"), step.context
        else:
            picture, context = body, WireContext.model_validate_json(header)
    except ValidationError as error:
        place = "body" if in_body else f"header {CONTEXT_HEADER}"
        raise InputError(f"The {place} is not valid: {first_fault(error.errors()).rstrip('.')}.") from error
    rgb = decode_image(picture)
    return rgb, context.unpacked(rgb)


def session_routes(policy: Policy, workers: Workers) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["sessions"])
    sessions: TTLCache[str, Session] = TTLCache(MOST_SESSIONS, IDLE_LIMIT_S)

    @router.get("/spec")
    async def spec() -> PolicySpec:
        """The policy's units, control period, action space and image size."""
        return policy.spec

    @router.post("/sessions", status_code=201)
    async def start(opening: Opening) -> Opened:
        """Start a history of its own for one instruction."""
        session_id = secrets.token_urlsafe(16)
        sessions[session_id] = await workers.run(session_id, lambda: policy.start(opening.instruction))
        return Opened(session_id=session_id)

    @router.post("/sessions/{session_id}/step", openapi_extra={"requestBody": _BODY})
    async def step(
        session_id: str,
        request: Request,
        context: Annotated[str, Header(alias=CONTEXT_HEADER, description="JSON, with the fields of a Context.")] = "{}",
    ) -> WireDecision:
        """Decide on the JPEG or PNG in the body. With a scan or a depth image, send JSON instead."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise InputError("Send the picture's bytes as the body itself, and not as a form.")
        body = await request.body()
        if (session := sessions.get(session_id)) is None:
            raise HTTPException(404, "There is no such session. It may have expired: start a new one.")
        sessions[session_id] = session
        return await workers.run(session_id, lambda: WireDecision.of(session.step(*_read_step(body, context))))

    @router.delete("/sessions/{session_id}", status_code=204)
    async def end(session_id: str) -> None:
        """Forget a session now, and not only when it expires."""
        sessions.pop(session_id, None)

    return router
