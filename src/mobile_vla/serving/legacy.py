"""Mobile VLA's HTTP contract. Its clients send no session id, so each address has one history."""

import time
from dataclasses import dataclass, field
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from mobile_vla.control.execution import ChunkReuse, snapped
from mobile_vla.core.actions import ActionTable
from mobile_vla.core.errors import InputError
from mobile_vla.core.images import decode_image
from mobile_vla.core.instructions import clean_instruction
from mobile_vla.core.policy import Decision, Policy, PolicySpec, Session
from mobile_vla.core.wire import from_base64
from mobile_vla.serving.sessions import MOST_SESSIONS
from mobile_vla.serving.workers import Workers, unavailable

_STEERING_SHARE = 0.05


class Question(BaseModel):
    image: str = Field(description="A JPEG or PNG, in base64.")
    instruction: str
    snap_to_grid: bool | None = None
    strategy: Literal["receding_horizon", "chunk_reuse"] | None = None


class Answer(BaseModel, allow_inf_nan=False):
    action: tuple[float, float] = Field(description="x and y. Both are zero while the policy means to turn.")
    action_3d: tuple[float, float, float]
    done: bool
    gave_up: bool
    latency_ms: float
    model_name: str
    predicted_class: int | None = None
    predicted_label: str | None = None


@dataclass
class _History:
    instruction: str = ""
    session: Session | None = None
    reuse: ChunkReuse = field(default_factory=ChunkReuse)


def planar_action(decision: Decision, spec: PolicySpec) -> tuple[float, float]:
    """A client that reads only x and y cannot turn, so it is stopped rather than sent straight on."""
    space, (x, y, yaw) = spec.action_space, decision.twist
    slack = 0.0 if isinstance(space, ActionTable) else _STEERING_SHARE * space.limits[2]
    return (0.0, 0.0) if abs(yaw) > slack else (x, y)


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def legacy_routes(policy: Policy, name: str, device: str, workers: Workers) -> APIRouter:
    router = APIRouter(tags=["Mobile VLA"])
    histories: dict[str, _History] = {}
    space = policy.spec.action_space
    classes = (
        {row.twist: (index, row.label) for index, row in enumerate(space.classes)}
        if isinstance(space, ActionTable)
        else {}
    )

    def decide(question: Question, history: _History) -> tuple[_History, Decision]:
        if policy.spec.commands:
            raise InputError("This policy speaks in commands, which /predict cannot carry. Use /v1/sessions.")
        if policy.spec.needs_camera:
            raise InputError("This policy must know the camera, which /predict cannot carry. Use /v1/sessions.")
        rgb = decode_image(from_base64(question.image, "The image"))
        instruction = clean_instruction(question.instruction)
        session = history.session
        if session is None or history.instruction != instruction:
            session = policy.start(instruction)
            history = _History(instruction, session)
        decision = session.step(rgb)
        if question.strategy == "chunk_reuse":
            decision = history.reuse(decision)
        else:
            history.reuse = ChunkReuse()
        return history, snapped(decision, policy.spec) if question.snap_to_grid else decision

    @router.post("/predict", response_model_exclude_none=True)
    async def predict(question: Question, request: Request) -> Answer:
        """The history lasts, however long the pause, until a reset or another instruction."""
        address, started = _address(request), time.perf_counter()
        if address not in histories and len(histories) >= MOST_SESSIONS:
            raise unavailable(f"{MOST_SESSIONS} addresses hold a history. Reset one, or use /v1/sessions.")
        before = histories.setdefault(address, _History())
        history, decision = await workers.run(address, lambda: decide(question, before))
        if histories.get(address) is before:  # Unless it was reset meanwhile.
            histories[address] = history
        index, label = classes.get(decision.twist, (None, None))
        return Answer(
            action=planar_action(decision, policy.spec),
            action_3d=decision.twist,
            done=decision.done,
            gave_up=decision.gave_up,
            latency_ms=1000 * (time.perf_counter() - started),
            model_name=name,
            predicted_class=index,
            predicted_label=label,
        )

    @router.post("/reset")
    async def reset(request: Request) -> dict[str, str]:
        histories.pop(_address(request), None)
        return {"status": "success", "message": "The history is cleared."}

    @router.get("/health")
    async def health() -> dict[str, str | bool]:
        return {"status": "healthy", "model_loaded": True, "device": device}

    @router.get("/model/info")
    async def info() -> dict[str, object]:
        return {"model_name": name, "device": device, "axes": policy.spec.axes, **policy.spec.model_dump()}

    return router
