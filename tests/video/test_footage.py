import av
import numpy as np
import PIL.Image
import pytest

from mobile_vla.core.errors import DataError
from mobile_vla.video.footage import Footage
from tests.video.tours import write_video


def numbered(count):
    """Taller than wide, with a white top left corner, and a grey that gives the frame's number."""
    frames = [np.full((96, 64, 3), 20 + 4 * number, np.uint8) for number in range(count)]
    for frame in frames:
        frame[:32, :16] = 255
    return frames


def numbers_in(footage):
    return [round((frame.load()[48:].mean() - 20) / 4) for frame in footage.frames()]


@pytest.mark.parametrize(
    ("name", "codec", "rotation"), [("a.mp4", "libx264", 0), ("a.MOV", "libx265", -90), ("b.mp4", "libx264", 180)]
)
def test_a_phones_film_comes_out_upright(tmp_path, name, codec, rotation):
    write_video(tmp_path / name, numbered(8), np.arange(8) / 10, codec, rotation)
    picture = next(Footage(tmp_path / name).frames()).load()
    assert picture.shape == (96, 64, 3) and picture[:28, :12].min() > 200 and picture[40:].max() < 60


def test_frames_are_chosen_by_their_times_when_the_rate_varies(tmp_path):
    write_video(tmp_path / "a.mp4", numbered(18), [*np.arange(12) / 30, *(0.4 + np.arange(6) / 4)])
    footage = Footage(tmp_path / "a.mp4")
    assert numbers_in(footage) == [0, 3, 6, 9, 12, 13, 14, 15, 16, 17]
    assert footage.times == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 0.65, 0.9, 1.15, 1.4, 1.65], abs=1e-3)


def test_hdr_colours_and_tags_in_any_encoding_are_read(tmp_path):
    # An ordinary screen's pure red, as HLG holds it.
    red = np.full((64, 64, 3), (167, 60, 29), np.uint8)
    with av.open(str(tmp_path / "a.mov"), "w", metadata_encoding="latin-1") as container:
        container.metadata["title"] = "café"
        stream = container.add_stream("libx264", 10, width=64, height=64)
        stream.codec_context.color_trc, stream.codec_context.color_primaries = 18, 9
        for _ in range(6):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(red, format="rgb24")))
        container.mux(stream.encode())
    red, green, blue = next(Footage(tmp_path / "a.mov").frames()).load()[32, 32]
    assert red > 215 and max(green, blue) < 35


def test_pictures_are_in_the_order_of_their_numbers(tmp_path):
    for number, frame in enumerate(numbered(12)):
        PIL.Image.fromarray(frame).save(tmp_path / f"frame{number}.png")
    (tmp_path / "._frame3.png").write_bytes(b"left by macOS")
    assert numbers_in(Footage(tmp_path)) == list(range(12))


@pytest.mark.parametrize("share", [0.0, 0.1, 0.9])
def test_a_cut_off_file_is_named_as_that(tmp_path, share):
    noise = np.random.default_rng(0).integers(0, 256, (30, 64, 64, 3), np.uint8)
    write_video(tmp_path / "a.mp4", noise, np.arange(30) / 10)
    whole = (tmp_path / "a.mp4").read_bytes()
    (tmp_path / "a.mp4").write_bytes(whole[: round(share * len(whole))])
    with pytest.raises(DataError, match=r"a\.mp4 is cut off"):
        Footage(tmp_path / "a.mp4")


def test_a_file_with_only_sound_is_named_as_that(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream, silence = container.add_stream("aac", 8000), np.zeros((1, 8000), np.float32)
        frame = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])
    with pytest.raises(DataError, match="no video stream"):
        Footage(tmp_path / "a.mp4")
