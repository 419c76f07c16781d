import io

import numpy as np
import PIL.Image
import pytest

from mobile_vla.core.errors import InputError
from mobile_vla.core.images import LazyFrames, decode_image, encode_jpeg, squash


def test_jpeg_keeps_red_red_for_any_decoder():
    jpeg = encode_jpeg(np.full((16, 16, 3), (250, 10, 10), np.uint8))
    assert PIL.Image.open(io.BytesIO(jpeg)).getpixel((8, 8)) == pytest.approx((250, 10, 10), abs=3)
    assert decode_image(jpeg)[8, 8].tolist() == pytest.approx((250, 10, 10), abs=3)


def test_squashing_crops_nothing_and_takes_any_memory_layout():
    frame = np.zeros((40, 200, 3), np.uint8)
    frame[:, :20] = 255
    squashed = squash(frame[:, ::-1], (8, 10))
    assert squashed.shape == (8, 10, 3)
    assert squashed[:, -1].min() > 200 and squashed[:, :-2].max() == 0


@pytest.mark.parametrize(
    "frame", [np.zeros((4, 4, 3)), np.zeros((4, 4), np.uint8), np.zeros((3, 9, 9), np.uint8), None]
)
def test_what_is_not_an_rgb_frame_is_refused(frame):
    with pytest.raises(InputError, match="uint8 array of shape"):
        squash(frame, (4, 4))


def test_an_image_past_the_limit_is_refused_from_its_header():
    buffer = io.BytesIO()
    PIL.Image.new("1", (5000, 5000)).save(buffer, "PNG")
    with pytest.raises(InputError, match="5000x5000"):
        decode_image(buffer.getvalue()[:100])


def test_lazy_frames_index_like_a_list():
    frames = LazyFrames(5, lambda index: np.full((1, 1, 3), index, np.uint8))
    assert frames[-1][0, 0, 0] == 4
    assert np.asarray(frames[1::2])[:, 0, 0, 0].tolist() == [1, 3]
    with pytest.raises(IndexError):
        frames[5]
