"""From packets to a saved episode, through every real process."""

import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from commands import ACT, ACT_DATA
from sim_rig import SimRig


def test_each_stored_action_is_the_target_that_the_controller_received_in_that_cycle():
    with SimRig() as rig:
        rig.act_up("--sim").attach()
        pick = rig.operator.pick(rig.status.wait_for)
        assert pick.in_basket
        assert pick.state == f"SAVED: {rig.task_folder / 'episode_0.hdf5'}"
        received = rig.sim.received("movej_canfd")
        with h5py.File(rig.task_folder / "episode_0.hdf5") as file:
            action_deg = np.degrees(file["action"][:, :7].astype(float))
            cycles = file["debug/control/control_seq"][:].astype(int)
            sent = file["debug/control/command_sent"][:] == 1
            began_ns = file["debug/timestamps/control_monotonic_ns"][:]

    # The episode starts with the first target ever sent, and one follows in every cycle while Grip is held,
    # so counting pairs each cycle with its message on the wire, with no help from the values.
    assert sent[:-1].all() and len(cycles) > 100
    wire = [received[cycle - cycles[0]] for cycle in cycles[sent]]
    wire_deg = np.array([target.joints_deg for target in wire])
    assert np.abs(wire_deg - action_deg[sent]).max() < 0.0011  # the wire carries thousandths of a degree
    assert (np.array([target.time_ns for target in wire]) > began_ns[sent]).all()
    assert not any(target.ignored for target in received)
    # The same comparison one cycle off would fail.
    early_deg = np.array([received[cycle - cycles[0] - 1].joints_deg for cycle in cycles[sent][1:]])
    assert np.abs(early_deg - action_deg[sent][1:]).max() > 0.1


def red_pixels(image):
    red, green, blue = np.moveaxis(image.astype(int), -1, 0)
    return np.argwhere((red > 110) & (red > 2.5 * green) & (red > 2.5 * blue))


def test_the_demo_records_two_picks_whose_images_show_the_tomato_moving(tmp_path):
    demo = subprocess.run([*ACT, "demo", "--data-root", tmp_path], capture_output=True, text=True, timeout=200)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    paths = [Path(path) for path in re.findall(r"tomato in the basket; SAVED: (.*)", demo.stdout)]
    assert paths == [tmp_path / "tomato_pick_sim" / f"episode_{number}.hdf5" for number in (0, 1)]
    for shown in ("cam_high: activating", "act_episode_recorder: active", "ARMED", "RECORDING", "SAVING", "finalized"):
        assert shown in demo.stderr
    assert "ERROR" not in demo.stderr and "Traceback" not in demo.stderr
    assert subprocess.run([*ACT_DATA, "check", paths[0].parent], timeout=60).returncode == 0

    spots = []
    for path in paths:
        with h5py.File(path) as file:
            images = file["observations/images/cam_high"]
            spots.append([red_pixels(images[index]).mean(axis=0) for index in (0, -1)])
            assert file.attrs["sim"]
        path.unlink()
    (first_start, first_end), (second_start, second_end) = spots
    assert np.linalg.norm(first_start - second_start) > 5, "the tomato is placed anew"
    assert np.linalg.norm(first_end - first_start) > 100
    assert first_end == pytest.approx(second_end, abs=60), "both end in the one basket"
