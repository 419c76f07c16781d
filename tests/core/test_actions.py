import numpy as np
import pytest

from mobile_vla.core.actions import TABLES, ContinuousSpace, eight_classes, nine_classes, six_classes
from mobile_vla.core.errors import DataError

V = 1.15


def test_the_tables_have_mobile_vlas_rows_and_weights():
    six = [[0, 0, 0], [V, 0, 0], [0, V, 0], [0, -V, 0], [V, V, 0], [V, -V, 0]]
    assert six_classes().twists.tolist() == six
    assert eight_classes().twists.tolist() == [*six, [0, 0, 0.25], [0, 0, -0.25]]
    assert nine_classes().twists.tolist() == [*six[:2], [-V, 0, 0], *six[2:], [-V, V, 0], [-V, -V, 0]]
    assert [row.weight for row in six_classes().classes] == [1, 3, 5, 5, 2, 2]
    assert [row.weight for row in eight_classes().classes] == [5, 1, 10, 10, 5, 5, 15, 15]


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("speed", [0.1, 1.15])
def test_each_row_is_its_own_class_at_any_speed(name, speed):
    table = TABLES[name](speed, 0.7)
    assert table.classify(table.twists).tolist() == list(range(len(table.classes)))


def test_thresholds_and_that_rotation_counts_only_without_translation():
    actions = np.array([[0.29, 0, 0.09], [0.31, 0, 0], [0, 0, 0.11], [V, 0, 0.25], [0.2, -0.31, 0]])
    assert eight_classes().classify(actions).tolist() == [0, 1, 6, 1, 3]


def test_backward_is_refused_by_a_table_without_it():
    with pytest.raises(DataError, match=r"'8-class' does not fit.*-1\.15"):
        eight_classes().classify(np.array([[V, 0, 0], [-V, 0, 0]]))


def test_a_constant_axis_normalises_to_zero_and_is_never_commanded():
    space = ContinuousSpace(limits=(0.5, 0, 2))
    assert space.normalise(np.array([[0.25, 0, -2]])).tolist() == [[0.5, 0, -1]]
    assert space.twist(np.array([0.5, 0.9, -1])) == (0.25, 0, -2)
    assert space.axes == ("linear_x", "angular_z")
