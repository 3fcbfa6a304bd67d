"""The data disk fails mid-episode, under a running rig. The disk is a real file system that the test mounts."""

import contextlib
import time

import pytest

from disks import mounted_disk
from events import SHORT_EPISODES, assert_arm_follows, harmless, mid_episode
from isolation import wait_for
from sim_rig import CAMERAS, RECORDER, SimRig

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    with mounted_disk(tmp_path_factory.mktemp("events"), "ext4", 6) as disk:
        yield disk


@pytest.fixture(scope="module")
def rig(disk):
    with SimRig(recorder={**SHORT_EPISODES, "data_root": str(disk.path / "data")}) as rig:
        yield rig.act_up("--sim").attach()


@pytest.fixture(autouse=True)
def terminal(rig):
    """Shown with a failure."""
    start = len(rig.log)
    yield
    print(rig.log[start:])


def wait_until_unavailable(rig, cause):
    wait_for(lambda: rig.status.current.startswith("UNAVAILABLE") and cause in rig.status.current, f"'{cause}'")


@contextlib.contextmanager
def unchanged(rig, *names):
    """These nodes keep their state, and meet no fault."""
    began_s = time.monotonic()
    yield
    changes = [health for time_s, health in list(rig.peer.changes) if time_s > began_s and health.node in names]
    assert not changes


@contextlib.contextmanager
def never_active(rig):
    rig.peer.wait_for_state(RECORDER, "inactive")
    began_s = time.monotonic()
    yield
    states = {health.state for time_s, health in list(rig.peer.changes) if time_s > began_s and health.node == RECORDER}
    assert "active" not in states


def assert_heartbeats(rig):
    for _ in range(3):
        for name in (RECORDER, *CAMERAS):
            last = rig.peer.health[name]
            wait_for(lambda name=name, last=last: rig.peer.health[name] is not last, f"a heartbeat of {name}", 5)


def test_a_nearly_full_disk_rejects_the_episode_and_recording_waits_for_room(rig, disk):
    with mid_episode(rig) as episode, contextlib.ExitStack() as room:
        room.enter_context(disk.filled(leaving_gib=0.28))
        assert "need 0.25" in episode.expect_rejected("disk_full")["reject_detail"]
        with never_active(rig):
            assert_arm_follows(rig)
            wait_until_unavailable(rig, "need 4; make room")


def test_a_hiccup_of_half_a_second_costs_nothing(rig, disk):
    with mid_episode(rig) as episode, unchanged(rig, RECORDER, *CAMERAS):
        with disk.stalled():
            rig.sway(0.5)
        assert_arm_follows(rig)
        episode.expect_saved()


def test_a_stall_of_five_seconds_rejects_the_episode_and_spares_the_cameras(rig, disk):
    with mid_episode(rig) as episode, unchanged(rig, *CAMERAS):
        with disk.stalled():
            ends_s = time.monotonic() + 5
            assert rig.status.wait_for("REJECTED", timeout_s=5).startswith("REJECTED: write_backlog")
            with never_active(rig):
                assert_arm_follows(rig)
                time.sleep(max(0, ends_s - time.monotonic()))
        episode.expect_rejected("write_backlog")


def test_b_on_a_frozen_disk_is_refused_and_every_node_goes_on(rig, disk):
    with harmless(rig), unchanged(rig, RECORDER, *CAMERAS):
        rig.status.skip_unread()
        with disk.stalled():
            rig.operator.press("B")
            assert "did not answer within 1 s" in rig.status.wait_for("ARMED", "IDLE:", timeout_s=5)
            assert_heartbeats(rig)
        wait_for(lambda: not list(rig.task_folder.glob("*.partial.hdf5")), "the unused file to go")


def test_an_episode_ended_on_a_frozen_disk_is_saved_when_it_thaws(rig, disk):
    with mid_episode(rig) as episode, unchanged(rig, RECORDER, *CAMERAS):
        rig.operator.release()
        with disk.stalled():
            rig.operator.press("B")
            rig.status.wait_for("SAVING", timeout_s=5)
            assert_heartbeats(rig)
        episode.expect_saved(rig.status.wait_for("SAVED", "REJECTED"))


def test_a_disk_that_finished_the_episode_must_still_show_its_speed(rig, disk):
    manager = rig.process("act_lifecycle.management.manager")
    with mid_episode(rig) as episode, unchanged(rig, *CAMERAS), contextlib.ExitStack() as again:
        with contextlib.ExitStack() as no_retry:
            with disk.stalled():
                rig.peer.wait_for_state(RECORDER, "inactive")
                manager.suspend()  # so that no activation falls between the two stalls
                no_retry.callback(manager.resume)
                time.sleep(0.3)
            episode.expect_rejected("write_backlog")
            again.enter_context(disk.stalled())
        with never_active(rig):
            wait_until_unavailable(rig, "need 55 MB/s")


def test_an_unmounted_disk_is_reported_and_nothing_is_made_in_its_place(rig, disk):
    with mid_episode(rig) as episode:
        with disk.unmounted():
            verdict = rig.status.wait_for("REJECTED")
            assert verdict.startswith("REJECTED: storage_gone")
            assert "the episode is lost" in verdict
            with never_active(rig):
                assert_arm_follows(rig)
                wait_until_unavailable(rig, f"not mounted at {disk.path}")
                boot_id = rig.peer.health[RECORDER].boot_id
                rig.process("act_lifecycle.container").kill()
                wait_for(lambda: rig.peer.health[RECORDER].boot_id != boot_id, "the respawn")
                wait_for(lambda: "not mounted" in rig.peer.health[RECORDER].fault, "the new recorder's refusal")
                for camera in CAMERAS:
                    rig.peer.wait_for_state(camera, "active")
            assert not list(disk.path.iterdir())
        episode.expect_rejected("storage_gone")
