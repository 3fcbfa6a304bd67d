"""Settings that cannot record, and the yield that follows from measured cameras."""

from dataclasses import replace

import numpy as np
import pytest
import yaml

from act_tools.doctor.recording import check_settings, check_yield
from act_tools.doctor.stream import Stream
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions


@pytest.fixture
def load(tmp_path):
    def rig_with(rig="rm75", arm=None, fps=30, **recorder):
        options = RigOptions(rig=rig, use_sim=True, config=tmp_path / "rig.yaml")
        cameras = {name: {"fps": fps} for name in options.description.cameras}
        document = {"arms": {"right": arm or {}}, "cameras": cameras, "recorder": recorder}
        options.config.write_text(yaml.safe_dump(document))
        return load_rig(options, tmp_path)

    return rig_with


@pytest.mark.parametrize(
    ("changes", "verdict", "words"),
    [
        ({}, "ok", "save every episode"),
        ({"fps": None}, "ok", "save every episode"),
        ({"rig": "cr5"}, "ok", "save every episode"),
        ({"stride": 4}, "FAIL", "stride 4 gives 22.5 Hz, need 27"),
        ({"stride": 1}, "FAIL", "stride 1 gives 90 Hz, but cam_high gives 30 fps"),
        ({"stride": 1, "fps": 90}, "ok", "save every episode"),
        ({"stride": 2, "fps": None}, "warn", "lower rate, stride 2 gives 45 Hz"),
        ({"stride": 12, "min_sample_rate_hz": 5}, "FAIL", "sample_gap"),
        ({"min_sample_rate_hz": 30}, "FAIL", "sample_rate_low"),
        ({"min_camera_fps": 45}, "FAIL", "camera_slow"),
        ({"max_frame_age_ms": 25}, "FAIL", "camera_frame_stale"),
        ({"max_frame_age_ms": 25, "fps": None}, "warn", "only its lower rate"),
        ({"max_camera_skew_ms": 5}, "FAIL", "camera_skew"),
        ({"min_duration_s": 0.01, "max_duration_s": 0.02}, "FAIL", "too_short"),
        ({"max_duration_s": 3}, "warn", "only an episode of 2 to 3 s"),
        ({"sample_topic": "/elsewhere"}, "FAIL", "teleop publishes on"),
        ({"command_topic": "/act/recording_status"}, "FAIL", "are the same"),
        ({"arm": {"gripper": {"model": "none"}}}, "FAIL", "gripper.model is none"),
        ({"rig": "cr5", "max_feedback_age_ms": 5}, "FAIL", "max_feedback_age_ms"),
        ({"rig": "cr5", "min_sample_rate_hz": 40}, "FAIL", "camera top gives 30 Hz"),
    ],
)
def test_settings_are_judged_by_what_the_recorder_would_do(load, changes, verdict, words):
    rig = load(**changes)
    [line] = check_settings(rig.recorder, rig.arms["right"], rig.cameras)
    assert (line.verdict, words in line.text) == (verdict, True), line


def expected_yield(rig, stall_ms=0, feedback_period_s=0.005):
    """For cameras that were measured for 10 s, in which one frame came `stall_ms` late."""
    streams = {}
    for name, camera in rig.cameras.items():
        stream = Stream.flawless(camera, 30)
        times_ns = np.arange(300) * stream.gaps_ns[0]
        times_ns[150] += stall_ms * 1_000_000
        streams[name] = replace(
            stream, number_steps=np.ones(299, int), gaps_ns=np.diff(np.maximum.accumulate(times_ns))
        )
    return check_yield(rig.recorder, rig.arms["right"], streams, feedback_period_s)


@pytest.mark.slow
def test_the_yield_follows_the_measured_streams_and_feedback(load):
    rig = load(max_duration_s=6)
    assert str(expected_yield(rig)).split(maxsplit=2) == ["ok", "yield", "25 of 25 episodes of 5 s would be saved"]
    stalling = expected_yield(rig, stall_ms=80)
    assert stalling.verdict != "ok" and "camera_frame_stale" in stalling.text
    slow_arm = expected_yield(load(max_duration_s=4, max_feedback_age_ms=3))
    assert slow_arm.verdict == "FAIL" and "feedback_stale" in slow_arm.text
    assert check_yield(rig.recorder, rig.arms["right"], {}, 0).verdict == "skip"
