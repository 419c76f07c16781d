import json

import av
import cv2
import numpy as np
import PIL.Image
import pytest

from tests.fakes import ScriptedPolicy
from tests.mapping_policy import MappingPolicy

CAMERA = ("--fov", 70, "--height", 0.4)


@pytest.fixture
def policies(monkeypatch, tmp_path):
    """`counting` drives at a tenth of the number of its step."""
    table = {"mapping": MappingPolicy(), "counting": ScriptedPolicy(lambda step, *_: (step / 10, 0, 0))}
    monkeypatch.setattr("mobile_vla.loading.load_policy", lambda name, *_: table[name])
    PIL.Image.new("RGB", (64, 48), "grey").save(tmp_path / "room.jpg")
    return table


def write_video(path, frames=36):
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", rate=30, width=64, height=48)
        for _ in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))))
        container.mux(stream.encode(None))


def test_a_photo_gives_a_picture_and_words_and_overwrites_nothing(cli, policies, tmp_path):
    said = [cli("try", "mapping", "go to the sofa", "room.jpg", *CAMERA).out for _ in range(2)][-1]
    for words in ("25% of the picture", "on the left", "4.0 m away, 29° to the right", "turn left at 0.30 rad/s"):
        assert words in said
    assert sorted(each.name for each in (tmp_path / "runs/try").iterdir()) == ["room-2.png", "room.png"]


def test_exif_gives_the_lens_and_the_rotation(cli, policies, tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112], exif.get_ifd(0x8769)[0xA405] = 6, 24
    PIL.Image.new("RGB", (60, 40)).save(tmp_path / "portrait.jpg", exif=exif)
    assert not cli("try", "mapping", "go", "portrait.jpg", "--height", 1, "--pitch", 10).failed
    ((rgb, context),) = policies["mapping"].given
    # A lens of 24 mm takes in 53.1 degrees along the short side of 35 mm film.
    assert rgb.shape == (60, 40, 3) and context.camera.fov_deg == pytest.approx(53.1, abs=0.1)
    assert (context.camera.height_m, context.camera.pitch_deg) == (1, 10)


def test_a_video_is_one_history_at_the_policys_rate_but_never_one_map(cli, policies, tmp_path):
    write_video(tmp_path / "walk.mp4")
    result = json.loads(cli("try", "counting", "go", "walk.mp4", "--json").out)
    assert [(each["time_s"], each["twist"][0]) for each in result["frames"]] == [(0, 0), (0.4, 0.1), (0.8, 0.2)]
    with av.open(tmp_path / result["out"]) as film:
        assert len(list(film.decode(video=0))) == 3
    assert not cli("try", "mapping", "go", "walk.mp4", *CAMERA).failed
    assert policies["mapping"].starts == len(policies["mapping"].given) == 3


def test_a_folder_is_separate_photos_unless_it_has_a_rate(cli, policies, tmp_path):
    (tmp_path / "photos").mkdir()
    for number, size in ((9, (40, 60)), (10, (60, 40))):
        PIL.Image.new("RGB", size).save(tmp_path / f"photos/{number}.png")
    frames = json.loads(cli("try", "counting", "go", "photos", "--json", "--out", "a.gif").out)["frames"]
    assert [(each["name"], each["twist"][0]) for each in frames] == [("9.png", 0), ("10.png", 0)]
    assert PIL.Image.open(tmp_path / "a.gif").n_frames == 2
    assert json.loads(cli("try", "counting", "go", "photos", "--json", "--fps", 2).out)["frames"][1]["twist"][0] == 0.1


class Webcam:
    released = False

    def __init__(self, number):
        self.isOpened, self.set, self.grab = lambda: number == 0, lambda *_: True, lambda: False

    def read(self):
        return True, np.full((48, 64, 3), (255, 0, 0), np.uint8)

    def release(self):
        Webcam.released = True


def test_a_webcam_is_read_in_rgb_and_ctrl_c_keeps_the_film(cli, policies, monkeypatch, tmp_path):
    def script(step, rgb, _):
        if step == 2:
            raise KeyboardInterrupt
        return rgb[0, 0] / 255

    policies["counting"].script = script
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    result = json.loads(cli("try", "counting", "go", 0, "--json").out)
    assert [each["twist"] for each in result["frames"]] == [[0, 0, 1]] * 2
    assert (tmp_path / result["out"]).exists() and Webcam.released
    assert "Camera 3 cannot be opened" in cli("try", "counting", "go", 3).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["room.jpg"], "Give --fov (degrees across the picture) and --height"),
        (["room.jpg", "--fov", 70, "--height", 40], "height_m"),
        (["nowhere.jpg"], "does not exist"),
        (["broken.png"], "cannot be read"),
        (["broken.mp4"], "not a video"),
        (["room.jpg", "--fps", 3], "needs a folder"),
        (["room.jpg", "--out", "room.jpg"], "already exists"),
        (["broken.mp4", "--out", "a.png"], "End it in .mp4"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(cli, policies, tmp_path, arguments, cause):
    for name in ("broken.png", "broken.mp4"):
        (tmp_path / name).write_text("not this")
    result = cli("try", "mapping", "go", *arguments)
    assert result.failed and cause in result.err and "\n" not in result.err and not (tmp_path / "runs").exists()
