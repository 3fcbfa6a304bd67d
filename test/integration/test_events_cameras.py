"""A camera fails, or a person deactivates a node, in the middle of an episode."""

import time

import pytest

from events import SHORT_EPISODES, assert_arm_follows, boot_ids, mid_episode, states_since, wait_for_respawn
from isolation import wait_for
from sim_rig import CAMERAS, RECORDER, SimRig

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rig():
    with SimRig(recorder=SHORT_EPISODES) as rig:
        yield rig.act_up("--sim").attach()


def assert_active_only_after(rig, since_s, camera):
    """The recorder came back once, after the camera did, and the other camera was left alone."""
    (other,) = set(CAMERAS) - {camera}
    changes = [health for time_s, health in rig.peer.changes.copy() if time_s > since_s]
    assert [health.node for health in changes if health.state == "active" and not health.fault] == [camera, RECORDER]
    assert "inactive" in states_since(rig, since_s, RECORDER)
    assert states_since(rig, since_s, other) == []


# An image that is too old often spoils the episode before the camera's node has reached its own verdict.
@pytest.mark.parametrize(
    ("camera", "fault", "reason", "shown"),
    [
        ("cam_high", {"unplugged": True}, "camera_gone", "is gone"),
        ("cam_right_wrist", {"silent": True}, "camera_silent", "no frame"),
        ("cam_high", {"fps": 15}, "camera_slow", "fps, need 27"),
    ],
    ids=["unplugged", "silent", "15 fps"],
)
def test_a_failed_camera_rejects_the_episode_and_stops_recording_until_it_is_warm(rig, camera, fault, reason, shown):
    with mid_episode(rig) as episode:
        since_s, log_start = time.monotonic(), len(rig.log)
        rig.sim.inject_camera(camera, **fault)
        try:
            assert_arm_follows(rig)
            assert camera in episode.expect_rejected(reason, "camera_frame_stale")["reject_detail"]
            rig.peer.wait_for_state(RECORDER, "inactive")
            wait_for(lambda: "activating" in states_since(rig, since_s, camera), "a try while the fault lasts")
            wait_for(lambda: shown in rig.status.current, "the status")
            assert rig.status.current.startswith(f"UNAVAILABLE: {camera}")
            wait_for(lambda: f"*** RECORDING UNAVAILABLE: {camera}" in rig.log[log_start:], "the banner")
        finally:
            rig.sim.clear_faults()
    assert_active_only_after(rig, since_s, camera)


def test_a_restarted_frame_counter_rejects_the_episode_and_the_camera_warms_up_anew(rig):
    with mid_episode(rig) as episode:
        since_s = time.monotonic()
        rig.sim.restart_counter("cam_right_wrist")
        assert_arm_follows(rig)
        assert "cam_right_wrist" in episode.expect_rejected("camera_restarted")["reject_detail"]
        wait_for(lambda: "inactive" in states_since(rig, since_s, RECORDER), "the recorder to be deactivated")
    assert_active_only_after(rig, since_s, "cam_right_wrist")


@pytest.mark.parametrize(
    ("name", "reasons"), [(RECORDER, ["deactivated"]), ("cam_high", ["camera_inactive", "camera_frame_stale"])]
)
def test_a_node_deactivated_by_hand_stays_so_even_across_a_respawn(rig, name, reasons):
    def assert_it_stays():
        rig.peer.wait_for_state(name, "inactive")
        wait_for(lambda: rig.peer.state(RECORDER) != "active", "the recorder to stop")
        since_s = time.monotonic()
        assert_arm_follows(rig)  # which outlasts the manager's first retry
        assert not {"activating", "active"} & {*states_since(rig, since_s, name), *states_since(rig, since_s, RECORDER)}
        assert rig.peer.state(name) == "inactive"

    with mid_episode(rig) as episode:
        assert rig.peer.transition(name, "deactivate")
        attributes = episode.expect_rejected(*reasons)
        assert name == RECORDER or name in attributes["reject_detail"]
        assert_it_stays()
        wait_for(lambda: f"{name} was made inactive by hand" in rig.log, "the banner")

        old_boot_ids = boot_ids(rig)
        rig.process("act_lifecycle.container").kill()
        wait_for_respawn(rig, old_boot_ids)
        for camera in set(CAMERAS) - {name}:
            rig.peer.wait_for_state(camera, "active")
        assert_it_stays()
        assert rig.peer.transition(name, "activate")
