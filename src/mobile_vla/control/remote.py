"""A policy on a server, as a `Policy`."""

import io
import os
from typing import Any, TypeVar

import httpx
import PIL.Image
from pydantic import BaseModel, ValidationError

from mobile_vla.core.errors import InputError, MobileVLAError, UnreadableInstruction
from mobile_vla.core.images import Image, check_rgb, squash
from mobile_vla.core.instructions import clean_instruction
from mobile_vla.core.policy import Context, Decision, PolicySpec
from mobile_vla.core.wire import (
    CONTEXT_HEADER,
    KEY_HEADER,
    KEY_VARIABLE,
    Opened,
    WireContext,
    WireDecision,
    WireStep,
    to_base64,
)

M = TypeVar("M", bound=BaseModel)

_TIMEOUT_S = 30.0
"""Only for callers with no deadline of their own. The control loop gives up far sooner."""


class ServerError(MobileVLAError):
    """A server that cannot be reached, or that refused."""


def _cause(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, LookupError, TypeError):
        return response.text


class RemotePolicy:
    """The key, if the server has one, comes from the variable VLA_API_KEY."""

    device = "remote"

    def __init__(self, url: str) -> None:
        key = os.environ.get(KEY_VARIABLE)
        try:
            # A proxy from the environment would be handed the key and the camera's pictures.
            self._client = httpx.Client(
                base_url=url,
                headers={KEY_HEADER.encode(): key.encode()} if key else {},
                timeout=_TIMEOUT_S,
                trust_env=False,
            )
        except httpx.InvalidURL as error:
            raise InputError(f"{url} is not a URL ({error}). Write it like http://127.0.0.1:8000.") from error
        self.spec = self.ask(PolicySpec, "GET", "/v1/spec")

    def start(self, instruction: str) -> "RemoteSession":
        opening = {"instruction": clean_instruction(instruction)}
        return RemoteSession(self, self.ask(Opened, "POST", "/v1/sessions", UnreadableInstruction, json=opening))

    def ask(
        self, reply: type[M], method: str, path: str, refusal: type[MobileVLAError] = ServerError, **request: Any
    ) -> M:
        """`refusal` is what the status 400 means."""
        server = self._client.base_url
        try:
            response = self._client.request(method, path, **request)
        except httpx.HTTPError as error:
            raise ServerError(
                f"{server} does not answer ({error}). Check that `mobile-vla serve` runs there."
            ) from error
        if not response.is_success:
            error_type = refusal if response.status_code == httpx.codes.BAD_REQUEST else ServerError
            raise error_type(f"{server} answered {response.status_code}: {_cause(response)[:300]}")
        try:
            return reply.model_validate_json(response.content)
        except ValidationError as error:
            raise ServerError(f"{server} gave a reply that is not mobile-vla's. Check the address.") from error


class RemoteSession:
    def __init__(self, policy: RemotePolicy, opened: Opened) -> None:
        self._policy, self._path = policy, f"/v1/sessions/{opened.session_id}/step"

    def step(self, rgb: Image, context: Context | None = None) -> Decision:
        check_rgb(rgb)
        spec, known = self._policy.spec, WireContext.of(context or Context(), rgb)
        # Squashed here and sent without loss, so the policy gets the very pixels that it would get locally.
        png = io.BytesIO()
        frame = rgb if spec.needs_camera else squash(rgb, spec.image_size)
        PIL.Image.fromarray(frame).save(png, "PNG", compress_level=1)
        if known.scan is None and known.depth is None:
            content = png.getvalue()
            headers = {"Content-Type": "image/png", CONTEXT_HEADER: known.model_dump_json(exclude_defaults=True)}
        else:
            content = WireStep(image=to_base64(png.getvalue()), context=known).model_dump_json().encode()
            headers = {"Content-Type": "application/json"}
        return self._policy.ask(WireDecision, "POST", self._path, content=content, headers=headers).unpacked()
