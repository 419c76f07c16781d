"""Pictures to a file, as its suffix says: one picture, an animation or an MP4 film."""

import importlib.util
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path

import PIL.Image

from mobile_vla.core.errors import InputError
from mobile_vla.core.extras import require_extra
from mobile_vla.core.files import require_new_file, staged

_STILLS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_ANIMATIONS = {".gif": "GIF", ".webp": "WEBP"}
_FILM = ".mp4"


def default_suffix(single: bool) -> str:
    return ".png" if single else _FILM if importlib.util.find_spec("av") else ".gif"


def check_destination(path: Path, single: bool) -> None:
    require_new_file(path)
    suffixes = [*(_STILLS if single else ()), _FILM, *_ANIMATIONS]
    if path.suffix.lower() not in suffixes:
        what = "a picture" if single else "a film"
        raise InputError(f"{path}: {what} cannot be saved under that name. End it in {', '.join(suffixes)}.")
    if path.suffix.lower() == _FILM:
        require_extra("video", "Writing an MP4 film", "av")


def save_pictures(pictures: Iterator[PIL.Image.Image], path: Path, frame_s: float) -> None:
    """The pictures have one size. Nothing is written if there are none."""
    if (first := next(pictures, None)) is None:
        return
    suffix = path.suffix.lower()
    with staged(path) as partial:
        if suffix in _STILLS:
            first.save(partial, _STILLS[suffix])
        elif suffix in _ANIMATIONS:
            options = {"save_all": True, "append_images": pictures, "duration": round(1000 * frame_s), "loop": 0}
            first.save(partial, _ANIMATIONS[suffix], **options)
        else:
            _write_film(chain([first], pictures), first.size, partial, frame_s)


def _write_film(pictures: Iterator[PIL.Image.Image], size: tuple[int, int], path: Path, frame_s: float) -> None:
    import av

    with av.open(str(path), "w", format="mp4") as container:
        stream = container.add_stream("h264", rate=Fraction(1 / frame_s).limit_denominator(1000))
        stream.width, stream.height = size
        stream.pix_fmt = "yuv420p"
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode(None))
