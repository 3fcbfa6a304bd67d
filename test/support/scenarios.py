"""What must hold whichever launcher starts the rig: `ros2 launch` or `act up`."""

import re

import h5py
import numpy as np

from isolation import wait_for
from sim_rig import CAMERAS, RECORDER, SimRig

# The launch file's arguments, the same request to `act up`, and what the refusal says.
ILLEGAL_COMBINATIONS = [
    ("arm:=left use_sim:=true record_act:=true", "--arm left --sim --record", "recording needs the right arm alone"),
    ("arm:=both use_sim:=true record_act:=true", "--arm both --sim --record", "recording needs the right arm alone"),
    ("use_mock:=true record_act:=true", "--mock --record", "the mock arm cannot be recorded"),
    ("use_mock:=true use_sim:=true", "--mock --sim", "cannot both be used"),
]


class ScenarioRig(SimRig):
    """Shared by the scenarios, in any order. A person's transitions go straight to the service."""

    _attached = False

    def ready(self):
        if not self._attached:
            self._attached = True
            self.attach()
        self.wait_until_idle()
        return self

    def set_state(self, name, transition):
        assert self.peer.transition(name, transition)


def _stamp_s(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def _first_s(rig, name, *states):
    return next(_stamp_s(beat) for _, beat in list(rig.peer.changes) if beat.node == name and beat.state in states)


def _assert_no_gap(samples):
    assert len({sample.boot_id for sample in samples}) == 1
    assert set(np.diff([sample.control_seq for sample in samples])) == {1}


def the_cameras_come_up_before_the_recorder(rig):
    # From the terminal: a watcher that discovers the nodes late would miss their first states.
    wait_for(lambda: "*** RECORDING AVAILABLE ***" in rig.log, "the manager's word")
    steps = re.findall(r"\[lifecycle_manager\] (\w+): (\w+)$", rig.log, re.MULTILINE)
    begun = next(index for index, (name, state) in enumerate(steps) if name == RECORDER and state != "unconfigured")
    assert {name for name, state in steps[:begun] if state == "active"} == set(CAMERAS)
    assert (RECORDER, "active") in steps[begun:]


def an_episode_is_recorded(rig):
    path = rig.record_episode()
    assert path.parent == rig.task_folder
    with h5py.File(path) as episode:
        joints = episode["observations/qpos"][:]
        assert len(joints) >= 60
        assert np.ptp(joints[:, :7], axis=0).max() > 0.02
        assert episode["action"].shape == joints.shape
        for camera in CAMERAS:
            images = episode["observations/images"][camera]
            assert images.shape == (len(joints), 480, 640, 3)
            assert (images[0] != images[len(joints) // 2]).any()


def each_node_obeys_a_person_and_teleop_never_notices(rig):
    with rig.samples() as samples:
        for name in (*CAMERAS, RECORDER):
            rig.set_state(name, "deactivate")
            rig.peer.wait_for_state(RECORDER, "inactive")
            wait_for(lambda: f"{name} was made inactive by hand" in rig.log, "the manager to respect it")  # noqa: B023
            assert rig.peer.state(name) == "inactive"
            rig.set_state(name, "activate")
            rig.wait_until_idle()
    _assert_no_gap(samples)


def the_recorder_dies_mid_take_and_nothing_else_stops(rig):
    others = [
        rig.process(word) for word in ("xr_rm_sim.server", "right_arm_teleop", "act_lifecycle.management.manager")
    ]
    boot_id = rig.peer.health[RECORDER].boot_id
    with rig.samples() as samples:
        rig.start_episode()
        rig.sway(1.5)
        rig.process("act_lifecycle.container").kill()
        killed_at = len(samples)
        rig.sway(1.0)
        rig.operator.release()
        assert np.ptp([sample.q_actual for sample in samples[killed_at:]], axis=0).max() > 0.02
        wait_for(lambda: rig.peer.health[RECORDER].boot_id != boot_id, "the respawn")
        rig.wait_until_idle()
    _assert_no_gap(samples)
    assert all(process.is_running() for process in others)
    assert "container ended with signal 9; restarting it" in rig.log
    assert len(list(rig.task_folder.rglob("*crash_recovered*"))) == 1
    assert rig.record_episode().is_file()


def the_nodes_went_down_in_reverse(rig):
    """For after the launcher has stopped."""
    for name in (RECORDER, *CAMERAS):
        rig.peer.wait_for_state(name, "finalized", 5)
    for camera in CAMERAS:
        assert _first_s(rig, RECORDER, "finalized") < _first_s(rig, camera, "shuttingdown", "finalized")


def the_processes_ended_in_order(names):
    # The container has no fixed place: it ends by itself once the manager has shut its nodes down.
    assert "container" in names[:-1]
    others = [name for name in names if name != "container"]
    assert set(others[:3]) == {"right_arm_teleop", "lifecycle_manager", "visualization"}
    assert others[3:] == ["udp_controller_receiver", "simulator"]


WHILE_RUNNING = [
    the_cameras_come_up_before_the_recorder,
    an_episode_is_recorded,
    each_node_obeys_a_person_and_teleop_never_notices,
    the_recorder_dies_mid_take_and_nothing_else_stops,
]
