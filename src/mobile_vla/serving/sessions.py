"""The API for new clients: independent sessions, binary pictures, and the whole decision."""

import secrets
from typing import Annotated

from cachetools import TTLCache
from fastapi import APIRouter, Header, HTTPException, Request
from pydantic import BaseModel, ValidationError

from mobile_vla.core.errors import InputError
from mobile_vla.core.images import decode_image
from mobile_vla.core.policy import Policy, PolicySpec, Session
from mobile_vla.core.settings import first_fault
from mobile_vla.core.wire import CONTEXT_HEADER, Opened, WireContext, WireDecision
from mobile_vla.serving.workers import Workers

MOST_SESSIONS = 256
IDLE_LIMIT_S = 600.0
_PICTURE = {
    "content": {kind: {"schema": {"type": "string", "format": "binary"}} for kind in ("image/jpeg", "image/png")}
}


class Opening(BaseModel):
    instruction: str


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

    @router.post("/sessions/{session_id}/step", openapi_extra={"requestBody": _PICTURE})
    async def step(
        session_id: str,
        request: Request,
        context: Annotated[str, Header(alias=CONTEXT_HEADER, description="JSON, with the fields of a Context.")] = "{}",
    ) -> WireDecision:
        """Decide on the JPEG or PNG in the body."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise InputError("Send the picture's bytes as the body itself, and not as a form.")
        picture = await request.body()
        if (session := sessions.get(session_id)) is None:
            raise HTTPException(404, "There is no such session. It may have expired: start a new one.")
        try:
            known = WireContext.model_validate_json(context).unpacked()
        except ValidationError as error:
            raise InputError(f"The header {CONTEXT_HEADER} is not valid: {first_fault(error.errors())}.") from error
        sessions[session_id] = session
        return WireDecision.of(await workers.run(session_id, lambda: session.step(decode_image(picture), known)))

    @router.delete("/sessions/{session_id}", status_code=204)
    async def end(session_id: str) -> None:
        """Forget a session now, and not only when it expires."""
        sessions.pop(session_id, None)

    return router
