"""A policy on a server, as a `Policy`."""

import io
import os
from dataclasses import asdict, replace
from typing import Any, TypeVar

import httpx
import PIL.Image
from pydantic import BaseModel, ValidationError

from mobile_vla.core.errors import InputError, MobileVLAError, UnreadableInstruction
from mobile_vla.core.images import Image, squash
from mobile_vla.core.instructions import clean_instruction
from mobile_vla.core.policy import Context, Decision, PolicySpec
from mobile_vla.core.wire import CONTEXT_HEADER, KEY_HEADER, KEY_VARIABLE, Opened, WireContext, WireDecision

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
        # Squashed here and sent without loss, so the policy gets the very pixels that it would get locally.
        png = io.BytesIO()
        PIL.Image.fromarray(squash(rgb, self._policy.spec.image_size)).save(png, "PNG", compress_level=1)
        context = context or Context()
        context = replace(context, aspect=context.aspect_of(rgb))
        headers = {
            "Content-Type": "image/png",
            CONTEXT_HEADER: WireContext(**asdict(context)).model_dump_json(),
        }
        return self._policy.ask(WireDecision, "POST", self._path, content=png.getvalue(), headers=headers).unpacked()
