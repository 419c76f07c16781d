import csv
import io

import numpy as np
import PIL.Image
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mobile_vla import read_episodes
from mobile_vla.core.errors import DataError

HEADER = ["image", "linear_x", "angular_z", "instruction", "timestamp"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "사진 1").mkdir()
    for index in range(2):
        PIL.Image.new("RGB", (4, 4), (100 * index, 0, 0)).save(tmp_path / "사진 1" / f"{index}.png")
    return tmp_path


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.permutations(range(5)),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff", "A title\n\n"]),
    st.floats(-2, 2, width=32),
    st.text(' ,;"가a=', min_size=1).map(lambda text: " ".join(f"go{text}".split())),
)
def test_any_way_of_saving_gives_the_same_episode(folder, order, delimiter, newline, start, speed, instruction):
    def number(value):
        return str(value).replace(".", "," if delimiter == ";" else ".")

    rows = [
        HEADER,
        *([f"사진 1/{index}.png", number(speed), number(-0.5), instruction, number(index / 4)] for index in range(2)),
    ]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=newline).writerows(
        [row[index] for index in order] for row in rows
    )
    (folder / "log.csv").write_bytes((start + text.getvalue()).encode())
    (episode,) = read_episodes(folder)
    assert episode.actions.tolist() == [[speed, 0, -0.5]] * 2
    assert (episode.instruction, episode.period_s, episode.images[1][0, 0, 0]) == (instruction, 0.25, 100)


def test_other_column_names_several_episodes_and_paths_from_another_machine(folder):
    (folder / "log.csv").write_text(
        "run,file,v,w\na,C:\\old\\사진 1\\0.png,1,2\nb,/old/사진 1/1.png,3,4\n", encoding="utf-8"
    )
    columns = {"image": "file", "linear_x": "v", "angular_z": "w", "episode": "run"}
    first, second = read_episodes(folder, columns=columns, fps=5)
    assert (first.name, second.name) == ("log/a", "log/b") and np.array_equal(second.actions, [[3, 0, 4]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,linear_x,angular_z\n사진 1/0.png,1,0\n", "Give --fps"),
        ("image,linear_x,angular_z\n사진 1/0.png,fast,0\n", "line 2: linear_x is 'fast'"),
        ("image,linear_x,angular_z\n사진 1/0.png,0,5,0\n", "line 2 has more cells"),
        ("image,linear_x,angular_z\n9.png,1,0\n", "line 2: there is no picture '9.png'"),
        ("image,linear_x,steer\n사진 1/0.png,1,0\n", "--column angular_z"),
        ("image,linear_x,linear_y,yaw\n사진 1/0.png,1,0,1\n", "--column angular_z=yaw"),
        ('image,linear_x,angular_z,instruction\n0.png,1,0,"go\n1.png,1,0,go\n', "line 2: a quotation mark"),
        ("image,linear_x,angular_z,timestamp\n사진 1/0.png,1,0,0\n사진 1/1.png,1,0,100\n", "not in seconds"),
        ("image,linear_x,angular_z\nother/사진 1/0.png,1,0\n", "no picture"),
        ("image,linear_x,angular_z\n", "no rows"),
        ("file,speed\n0.png,1\n", "needs the columns image, linear_x.*--column"),
    ],
)
def test_what_cannot_be_read_names_the_line_and_the_way_out(folder, text, cause):
    (folder / "log.csv").write_text(text, encoding="utf-8")
    with pytest.raises(DataError, match=cause):
        list(read_episodes(folder))
