"""Modelled episodes: free-running cameras, the real frame buffer and alignment, and the real rules."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

from act_camera_lifecycle.driver import Frame
from act_camera_lifecycle.frame_buffer import FrameBuffer
from act_dataset.layouts import joint
from act_dataset.quality.figures import frame_ages_ms, summary
from act_dataset.quality.joint_rules import JointRules
from act_dataset.robots import RM75
from act_recorder_lifecycle.rows.alignment import CausalAlignment
from episodes_model import ATTRIBUTES, CAMERAS, healthy_rows

COUNT = 600
START_NS = int(healthy_rows(1)[joint.CONTROL_NS][0])


def stream(random, fps=None, jitter_ms=1.0, seconds=20):
    """Frame numbers and arrival times, from just before the episode to just after it."""
    fps = fps or random.uniform(29.9, 30.1)
    numbers = np.arange(round((seconds + 0.3) * fps))
    times_s = (numbers + random.uniform()) / fps - 0.15 + random.normal(0, jitter_ms / 1e3, len(numbers))
    return numbers, START_NS + (times_s * 1e9).astype(np.int64)


def model_episode(random, streams, late_ns=0, seconds=20):
    rows = healthy_rows(30 * seconds)
    shift_ns = late_ns + random.normal(0, 1e5, len(rows)).astype(np.int64)
    for path in (joint.CONTROL_NS, joint.FEEDBACK_NS, joint.ACTION_NS):
        rows[path] += shift_ns
    for camera, (numbers, times_ns) in zip(CAMERAS, streams, strict=True):
        buffer, frames = FrameBuffer(16), []
        alignment = CausalAlignment(1, {camera.name: buffer})
        arrivals = [
            Frame(None, *frame) for frame in zip(numbers.tolist(), times_ns / 1e6, times_ns.tolist(), strict=True)
        ][::-1]
        for sequence, time_ns in enumerate(rows[joint.CONTROL_NS].tolist()):
            while arrivals and arrivals[-1].host_ns < time_ns + 20_000_000:
                buffer.append(arrivals.pop())
            frames += alignment.add(SimpleNamespace(control_seq=sequence, control_monotonic_ns=time_ns))
        chosen = [aligned.frames[camera.name] for aligned in frames + alignment.flush()]
        rows[camera.host_ns] = [frame.host_ns for frame in chosen]
        rows[camera.frame_number] = [frame.number for frame in chosen]
        rows[camera.received_count] = [frame.received_count for frame in chosen]
    return rows


def findings(rows, **attributes):
    return [str(finding) for finding in JointRules(RM75, ATTRIBUTES | attributes).findings(rows)]


def without(frames, lost):
    return tuple(np.delete(values, lost) for values in frames)


def test_none_of_500_healthy_takes_is_rejected_though_many_repeat_and_skip_frames():
    random = np.random.default_rng(0)
    episodes = [model_episode(random, [stream(random), stream(random)]) for _ in range(500)]
    assert [found for rows in episodes if (found := findings(rows))] == []
    assert sum(summary(rows, CAMERAS)["cam_high_raw_repeat_skip_ratio"] > 0.01 for rows in episodes) > 100


@pytest.mark.parametrize("fps", [None, 60.0])
def test_late_cycles_and_late_deliveries_within_the_limits_reject_nothing(fps):
    random = np.random.default_rng(1)
    for _ in range(30):
        streams = [stream(random, fps, 0.3), stream(random, fps, 0.3)]
        for _, times_ns in streams:
            times_ns += ((random.random(len(times_ns)) < 0.1) * random.uniform(0, 13e6, len(times_ns))).astype(np.int64)
        late_ns = ((random.random(COUNT) < 0.1) * random.uniform(0, 30e6, COUNT)).astype(np.int64)
        assert findings(model_episode(random, streams, late_ns)) == []


def lossy_stream(random, loss_ratio, jitter_ms, seconds=20):
    numbers, times_ns = stream(random, 60 * random.uniform(0.997, 1.003), jitter_ms, seconds)
    return without((numbers, np.maximum.accumulate(times_ns)), random.random(len(numbers)) < loss_ratio)


def saved_of_100(loss_ratio, jitter_ms, seconds=20):
    random = np.random.default_rng(5)
    episodes = (
        model_episode(random, [lossy_stream(random, loss_ratio, jitter_ms, seconds) for _ in CAMERAS], 0, seconds)
        for _ in range(100)
    )
    return [rows for rows in episodes if not findings(rows)]


@pytest.mark.slow
def test_at_60_fps_with_1_loss_in_300_and_5_ms_of_jitter_95_of_100_episodes_are_saved_with_fresh_images():
    saved = saved_of_100(1 / 300, 5, seconds=30)
    assert len(saved) >= 95
    assert max(frame_ages_ms(rows, camera).max() for rows in saved for camera in CAMERAS) <= 50


@pytest.mark.slow
@pytest.mark.parametrize(("loss_ratio", "jitter_ms"), [(1 / 1000, 1), (1 / 300, 1), (0, 6)])
def test_at_60_fps_losses_or_jitter_alone_cost_almost_no_episode(loss_ratio, jitter_ms):
    assert len(saved_of_100(loss_ratio, jitter_ms)) >= 95


def test_at_60_fps_a_lost_frame_counts_only_if_the_file_has_no_other_in_its_place():
    random = np.random.default_rng(6)
    numbers = np.arange(1220)
    steady = numbers, START_NS + (numbers - 10) * 16_666_667 - 5_000_000
    firsts = np.arange(100, 1100, 100)
    assert findings(model_episode(random, [without(steady, np.arange(20, 1200, 25)), steady])) == []
    assert findings(model_episode(random, [without(steady, [*firsts, *(firsts - 1)]), steady])) == [
        "camera_frame_loss (cam_high 1.67%, limit 1%)",
        "camera_repeat_skip (cam_high 3.34%, limit 1%)",
    ]


def test_a_60_fps_camera_that_loses_a_tenth_of_its_frames_is_rejected():
    random = np.random.default_rng(7)
    for _ in range(20):
        assert "cam_high" in findings(model_episode(random, [lossy_stream(random, 0.1, 4), stream(random, 60)]))[0]


def losing_12(random):
    return without(stream(random), random.choice(np.arange(8, 600), 12, replace=False))


def stalling(random):
    numbers, times_ns = stream(random)
    start_ns = START_NS + round(random.uniform(0, 19.8) * 1e9)
    return numbers, np.where((times_ns > start_ns) & (times_ns < start_ns + 10**8), start_ns + 10**8, times_ns)


@pytest.mark.parametrize(
    ("bad_stream", "expected"),
    [
        (losing_12, r"camera_frame_loss \({} [12]\.\d\d%, limit 1%\)"),
        (stalling, r"camera_frame_stale \({} \d+ ms, limit 50\)"),
        (lambda random: stream(random, 25.0), r"camera_slow \({} (24\.9|25) fps, need 27\)"),
    ],
)
def test_a_bad_camera_is_always_rejected_with_its_name_and_figure(bad_stream, expected):
    random = np.random.default_rng(2)
    for turn in range(100):
        bad, good = CAMERAS[turn % 2], CAMERAS[1 - turn % 2]
        streams = [bad_stream(random) if camera is bad else stream(random) for camera in CAMERAS]
        found = findings(model_episode(random, streams))
        assert any(re.fullmatch(expected.format(bad.name), finding) for finding in found), found
        assert bad.name in found[0]
        assert good.name not in "".join(found)


def test_repeats_and_skips_that_lost_frames_cause_do_count():
    random = np.random.default_rng(3)
    numbers = np.arange(610)
    lucky = numbers, START_NS + (numbers - 5) * 33_333_333 - 5_000_000
    found = findings(model_episode(random, [without(lucky, [100, 200, 300, 400]), lucky]))
    assert found == ["camera_repeat_skip (cam_high 1.34%, limit 1%)"]


def test_frames_that_come_in_bursts_count_even_under_a_lax_age_limit():
    random = np.random.default_rng(4)
    numbers, times_ns = stream(random, 30.0)
    bursts = numbers, np.repeat(times_ns[2::3], 3)
    found = findings(
        model_episode(random, [bursts, stream(random)]), limit_max_frame_age_ms=200, limit_max_camera_skew_ms=200
    )
    assert [finding.split()[0] for finding in found] == ["camera_repeat_skip"]
