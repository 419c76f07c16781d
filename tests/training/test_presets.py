import pytest

from mobile_vla.core.errors import InputError
from mobile_vla.training.presets import load_config


def test_a_file_and_overrides_change_only_what_they_name(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_bytes("\ufeffpreset: grounded\r\nactions:\r\n  learning_rate: 1e-4\r\nmodel: {window: 5}\r\n".encode())
    config, preset = load_config(str(path), ["model.window=7"]), load_config("grounded")
    assert (config.actions.learning_rate, config.model.window) == (1e-4, 7)
    assert (config.actions.epochs, config.model.encoder) == (preset.actions.epochs, preset.model.encoder)


@pytest.mark.parametrize(
    ("source", "overrides", "cause"),
    [
        ("grunded", [], "Did you mean 'grounded'"),
        ("grounded", ["model.windw=3"], "model: Unknown key 'windw'. Did you mean 'window'"),
        ("grounded", ["model.window=0"], "model.window: .* greater than or equal to 1"),
        ("grounded", ["model.head.table=7-class"], "Choose from: 6-class"),
        ("grounded", ["window"], "key=value"),
    ],
)
def test_a_mistake_names_the_way_out(source, overrides, cause):
    with pytest.raises(InputError, match=cause):
        load_config(source, overrides)


def test_the_schedule_scales_with_the_data_between_its_bounds():
    schedule = load_config("grounded", ["actions={epochs: 10, batch_size: 100, min_steps: 50, max_steps: 900}"]).actions
    assert [schedule.steps(frames) for frames in (10, 3000, 10**6)] == [50, 300, 900]
