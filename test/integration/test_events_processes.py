"""A process of the rig is paused, stopped, killed or doubled, or the headset sleeps."""

import contextlib
import os
import re
import signal
import subprocess
import time

import psutil
import pytest

from events import (
    SHORT_EPISODES,
    Episode,
    assert_arm_follows,
    boot_ids,
    harmless,
    mid_episode,
    record_short_episode,
    wait_for_respawn,
)
from isolation import wait_for
from recorder_rig import Rig
from sim_rig import RECORDER, SMALL_CAMERAS, SimRig

pytestmark = pytest.mark.slow

CONTAINER, MANAGER, TELEOP = "act_lifecycle.container", "act_lifecycle.management.manager", "single_arm_velocity_teleop"


def transition_counts(rig):
    return {
        name: (health.boot_id, health.transition_count, health.fault)
        for name, health in rig.peer.health.copy().items()
        if name in (*rig.cameras, RECORDER)
    }


def pause_container(rig, meanwhile):
    container = rig.process(CONTAINER)
    container.suspend()
    try:
        meanwhile()
    finally:
        container.resume()


class TestTheRigGoesOn:
    @pytest.fixture(scope="class")
    @classmethod
    def rig(cls):
        with SimRig(recorder=SHORT_EPISODES, cameras=SMALL_CAMERAS) as rig:
            yield rig.act_up("--sim").attach()

    def test_a_short_pause_of_the_container_between_takes_changes_nothing(self, rig):
        with harmless(rig):
            before = transition_counts(rig)
            pause_container(rig, lambda: time.sleep(0.2))
        assert transition_counts(rig) == before

    def test_a_sleeping_headset_between_takes_changes_nothing(self, rig):
        with harmless(rig):
            before = transition_counts(rig)
            with rig.operator.paused():
                time.sleep(2)  # longer than every timeout in the rig
            rig.operator.rest(0.2)
        assert transition_counts(rig) == before

    @pytest.mark.parametrize(
        ("number", "reason"),
        [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "interrupted"), (signal.SIGKILL, "crash_recovered")],
        ids=["SIGINT", "SIGTERM", "SIGKILL"],
    )
    def test_an_ended_container_is_respawned_and_its_take_is_kept_as_rejected(self, rig, number, reason):
        with mid_episode(rig) as episode:
            old_boot_ids, log_start = boot_ids(rig), len(rig.log)
            rig.process(CONTAINER).send_signal(number)
            assert_arm_follows(rig)
            assert episode.expect_rejected(reason)["interrupted"]
            wait_for_respawn(rig, old_boot_ids)
        banners = re.findall(r"\*\*\* RECORDING (.*) \*\*\*", rig.log[log_start:])
        assert banners[-1] == "AVAILABLE"
        assert not [banner for banner in banners[1:] if banner.endswith("is inactive")], "a step is not a cause"

    def test_an_episode_that_is_being_saved_outlasts_sigterm(self, rig):
        with mid_episode(rig) as episode:
            old_boot_ids, container = boot_ids(rig), rig.process(CONTAINER)
            rig.operator.release()
            rig.sim.inject_arm(modbus_delay_s=0.8)  # SAVING waits for a gripper command
            for button in ("trigger", "B"):
                rig.operator.set_button(button, True)
            rig.status.wait_for("SAVING")
            assert rig.status.current == "SAVING"
            container.terminate()
            episode.expect_saved(rig.status.wait_for("SAVED", "REJECTED"))
            assert rig.status.wait_for("IDLE", "UNAVAILABLE") == "UNAVAILABLE: the recorder has stopped"

            for button in ("trigger", "B"):
                rig.operator.set_button(button, False)
            rig.sim.clear_faults()
            wait_for_respawn(rig, old_boot_ids)
            with rig.samples() as samples:
                wait_for(lambda: samples[-1].gripper_state == 0, "the gripper to close")
                rig.operator.press("trigger")
                wait_for(lambda: samples[-1].gripper_state == 1, "the gripper to open")

    def test_a_container_frozen_for_three_seconds_rejects_the_episode_and_recovers(self, rig):
        def three_seconds():
            until_s = time.monotonic() + 3
            assert_arm_follows(rig)
            wait_for(lambda: "its process is dead or frozen" in rig.log[log_start:], "the banner")
            time.sleep(max(until_s - time.monotonic(), 0))

        with mid_episode(rig) as episode:
            old_boot_ids, log_start = boot_ids(rig), len(rig.log)
            pause_container(rig, three_seconds)
            episode.expect_rejected("camera_frame_stale", "camera_frame_missing", "control_sample_lost")
        assert boot_ids(rig) == old_boot_ids

    def test_a_killed_manager_is_respawned_and_adopts_the_nodes_as_they_are(self, rig):
        with mid_episode(rig) as episode:
            before, log_start = transition_counts(rig), len(rig.log)
            rig.process(MANAGER).kill()
            assert_arm_follows(rig)
            wait_for(lambda: "RECORDING AVAILABLE" in rig.log[log_start:], "the next manager")
            episode.expect_saved()
        assert transition_counts(rig) == before

    def test_a_second_recorder_on_the_folder_is_refused_and_harms_nothing(self, rig):
        def refusals():
            health = second.peer.health.get(RECORDER)
            return health.transition_count if health and "another recorder holds" in health.fault else 0

        before = transition_counts(rig)
        with SimRig(recorder={"data_root": str(rig.task_folder.parent)}, cameras=SMALL_CAMERAS) as second:
            second.act_up("--sim")
            wait_for(refusals, "the second recorder to be refused", 60)
            # Two real-time rigs would leave two cores no time to draw the first one's pictures.
            for process in psutil.Process(second.launcher.pid).children():
                for thread in process.threads():
                    with contextlib.suppress(ProcessLookupError):
                        os.sched_setscheduler(thread.id, os.SCHED_OTHER, os.sched_param(0))
            with mid_episode(rig) as episode:
                so_far = refusals()
                wait_for(lambda: refusals() > so_far, "it to try again during the episode")
                episode.expect_saved()
            assert f"RECORDING UNAVAILABLE: {RECORDER}: another recorder holds {rig.task_folder}" in second.log
        assert transition_counts(rig) == before

    # Last, because the launcher does not own the teleop that it leaves.
    def test_teleop_restarted_with_the_printed_command_brings_recording_back(self, rig):
        by_hand = None
        try:
            with mid_episode(rig, teleop_runs=False) as episode:
                rig.process(TELEOP).kill()
                episode.expect_rejected("samples_absent")
                rig.operator.release()
                rig.peer.wait_for_state(RECORDER, "inactive")
                command = wait_for(lambda: re.search(r"To restart it: (.*)\n", rig.log), "the command")[1]
                wait_for(lambda: rig.status.current.startswith("UNAVAILABLE: no fresh control sample"), "the status")
                assert rig.process(TELEOP) is None
                by_hand = subprocess.Popen(["bash", "-c", command])
        finally:
            if by_hand:
                by_hand.terminate()
                by_hand.wait(30)


def test_a_headset_asleep_for_ten_minutes_on_a_handed_clock_is_no_fault(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with contextlib.closing(Rig(tmp_path).activate()) as rig:
        for asleep_s in range(1, 601):
            rig.run(1, left_input_age_s=asleep_s, right_input_age_s=asleep_s)
        assert (rig.statuses, rig.faults) == ([], [])
        assert rig.record().startswith("SAVED")


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl+C", "SIGKILL"])
def test_a_rig_starts_with_no_headset_and_its_launcher_ends_it_whole_mid_episode(number):
    with SimRig(recorder=SHORT_EPISODES, cameras=SMALL_CAMERAS) as rig:
        rig.act_up("--sim").wait_until_idle(60)
        before = transition_counts(rig)
        rig.attach()
        saved = record_short_episode(rig)
        content = saved.read_bytes()
        assert transition_counts(rig) == before

        episode = Episode(rig, 1)
        rig.start_episode()
        rig.sway(0.6)
        processes = psutil.Process(rig.launcher.pid).children(recursive=True)
        assert len(processes) >= 5
        rig.launcher.send_signal(number)
        assert rig.launcher.wait(60) == (0 if number == signal.SIGINT else -number)
        wait_for(lambda: all(map(is_gone, processes)), "every process to end", 0 if number == signal.SIGINT else 30)

        assert episode.expect_rejected("interrupted")["interrupted"]
        assert list(rig.task_folder.glob("*.hdf5")) == [saved]
        assert saved.read_bytes() == content
        assert "Traceback" not in rig.log
