import pytest

from mobile_vla.core.files import next_unused, staged


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), staged(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("result", "old")]


def test_default_folders_are_numbered_instead_of_overwritten(tmp_path):
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo-2").mkdir()
    assert next_unused(tmp_path / "demo").name == "demo-3"
