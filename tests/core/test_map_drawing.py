import numpy as np

from mobile_vla import Pose
from mobile_vla.core.map_drawing import CELL_COLOURS, PATH_COLOUR, ROBOT_COLOUR, STATE_COLOURS, draw_map
from mobile_vla.core.map_view import OBSTACLE, MapView
from tests.mapping_policy import room


def places(picture, colour):
    """(columns, rows) of the pixels of that colour."""
    return np.nonzero((np.asarray(picture) == colour).all(axis=2))[::-1]


def test_x_points_right_and_y_points_up_at_one_scale():
    picture = draw_map(room(), 400)
    columns, rows = places(picture, CELL_COLOURS[OBSTACLE])
    per_metre = np.ptp(columns) / 6
    assert picture.size == (400, 400) and abs(np.ptp(rows) - 4 * per_metre) < 3
    for colour, (x, y) in ((ROBOT_COLOUR, (-2, -1)), (STATE_COLOURS["confirmed"], (2, -1))):
        assert np.allclose(
            np.median(places(picture, colour), axis=1), (200 + x * per_metre, 200 - y * per_metre), atol=6
        )
    assert len(places(picture, PATH_COLOUR)[0]) > 100


def test_an_empty_map_shows_the_robot_even_off_its_grid():
    for shape in ((0, 0), (5, 5)):
        picture = draw_map(MapView(np.zeros(shape, np.uint8), (0, 0), 0.05, Pose(90, -40, 0)), 128)
        assert np.allclose(np.mean(places(picture, ROBOT_COLOUR), axis=1), 64, atol=3)
