import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from act_camera_lifecycle.driver import Frame
from act_camera_lifecycle.frame_buffer import FrameBuffer

IMAGE = np.zeros((2, 2, 3), np.uint8)


@given(st.lists(st.integers(0, 100), unique=True).map(sorted), st.integers(-1, 101), st.integers(1, 8))
def test_it_answers_with_the_newest_kept_frame_that_is_not_later(arrivals_ns, asked_ns, capacity):
    buffer = FrameBuffer(capacity)
    for number, host_ns in enumerate(arrivals_ns):
        buffer.append(Frame(IMAGE, number, 0.0, host_ns))
    frame = buffer.newest_not_after(asked_ns)
    expected_ns = max((host_ns for host_ns in arrivals_ns[-capacity:] if host_ns <= asked_ns), default=None)
    assert (frame and frame.host_ns) == expected_ns
    if frame:
        assert frame.image is IMAGE
        assert frame.received_count == arrivals_ns.index(expected_ns) + 1
