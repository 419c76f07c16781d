import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mobile_vla.core.windows import future, history


@given(st.integers(1, 30), st.integers(1, 20), st.integers(1, 20))
def test_every_frame_has_a_window_that_ends_at_it_and_a_chunk_that_starts_at_it(frames, window, chunk):
    numbers = list(range(frames))
    ahead, exists = future(np.array(numbers), chunk, frames)
    for frame, past in enumerate(history(np.array(numbers), window).tolist()):
        assert past == ([0] * window + numbers[: frame + 1])[-window:]
        assert ahead[frame][exists[frame]].tolist() == numbers[frame : frame + chunk]
    assert ahead.max() < frames
