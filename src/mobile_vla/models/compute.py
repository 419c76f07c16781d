"""Where, and in what precision, the heavy layers run. Training and driving make the same choice."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from mobile_vla.core.errors import InputError, SetupError, choose
from mobile_vla.core.parallel import on_worker_start

_DTYPES = {"auto": None, "fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

# Asking fixes this thread's count, before a worker's setting can become the default for it.
torch.get_num_threads()
on_worker_start.append(lambda: torch.set_num_threads(1))


@dataclass(frozen=True)
class Compute:
    device: torch.device
    dtype: torch.dtype

    @staticmethod
    def choose(device: str = "auto", precision: str = "auto") -> "Compute":
        """By default a GPU if there is one, and bf16 if the hardware multiplies it natively."""
        place = _find_device(device)
        native = torch.bfloat16 if _has_bf16(place) else torch.float32
        return Compute(place, choose("precision", precision, _DTYPES) or native)

    @property
    def precision(self) -> str:
        return next(name for name, dtype in _DTYPES.items() if dtype == self.dtype)

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)


@contextmanager
def advice_on_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "can't allocate memory" not in str(error):
            raise
        raise SetupError(
            "Out of memory. In training, lower actions.batch_size and clip_frames and raise accumulate; for a VLM, "
            "set model.encoder.gradient_checkpointing=true, tower=frozen or bits=4. Half precision also helps."
        ) from error


def _find_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The device {name!r} cannot be used ({str(error).splitlines()[0]}). Try cpu.") from error


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
