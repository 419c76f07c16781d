"""Self-contained HTML pages. Text is escaped, and pictures are held in the page itself."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import PIL.Image

from mobile_vla.core.files import staged

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def data_url(content: bytes, media_type: str = "image/webp") -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture_url(picture: PIL.Image.Image) -> str:
    buffer = io.BytesIO()
    picture.save(buffer, "WEBP", quality=85)
    return data_url(buffer.getvalue())


def animation(frames: Sequence[PIL.Image.Image], file_format: str = "WEBP", frame_s: float = 0.2) -> bytes:
    """By default at twice the speed of the shipped policies. There is a pause on the last frame."""
    buffer = io.BytesIO()
    durations_ms = [round(1000 * frame_s)] * (len(frames) - 1) + [1500]
    frames[0].save(
        buffer,
        file_format,
        save_all=True,
        append_images=frames[1:],
        duration=durations_ms,
        loop=0,
        quality=60,
    )
    return buffer.getvalue()


def figure_url(figure: "Figure") -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return data_url(buffer.getvalue(), "image/png")


def write_page(template: str, path: Path, **values: Any) -> None:
    """`template` is a file of this package, such as `evaluation/reports/templates/suite.html`."""
    loader = jinja2.PackageLoader("mobile_vla", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["percent"] = lambda share: f"{share:.1%}"
    with staged(path) as partial:
        partial.write_text(environment.get_template(template).render(values), encoding="utf-8")
