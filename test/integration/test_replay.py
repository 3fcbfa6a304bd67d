"""`act replay` on the simulated rig, as a person runs it."""

import contextlib
import os
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from act_lifecycle_msgs.msg import ActControlSample

from isolation import wait_for
from sim_rig import SMALL_CAMERAS, SimRig
from stopped_runs import act, record_reach
from terminal import Terminal

pytestmark = pytest.mark.slow

CYCLE_S = 1 / 90
SAMPLE_S = 1 / 30


@pytest.fixture(scope="module")
def rig():
    with SimRig(cameras=SMALL_CAMERAS, arms={"right": {"limits": {"arm_lag_s": 0.7}}}) as rig:
        rig.act_up("--sim").attach()
        rig.reach = record_reach(rig)
        yield rig


def command(rig, *arguments):
    return act(rig, "replay", *arguments)


def replay(rig, *arguments):
    done = subprocess.run(command(rig, *arguments), input="y\n", capture_output=True, text=True, timeout=90)
    print(done.stdout, done.stderr)
    return done


def newest_evaluation(rig):
    path = max((rig.task_folder / "evaluations").glob("*.hdf5"), key=lambda path: path.stat().st_mtime_ns)
    assert path.with_suffix(".svg").is_file()
    with h5py.File(path) as file:
        return {**file.attrs, **{name: values[()] for name, values in file["track"].items()}}


@contextlib.contextmanager
def nothing_moves(rig):
    since_ns = time.monotonic_ns()
    yield
    assert not rig.sim.received("movej_canfd", since_ns=since_ns)


def test_a_dry_run_a_bad_file_and_a_far_start_move_nothing(rig, tmp_path):
    broken = shutil.copy(rig.reach, tmp_path)
    with h5py.File(broken, "r+") as file:
        file["action"][30, 2] = np.nan
    rig.operator.rest(0.3)
    with nothing_moves(rig):
        done = replay(rig, rig.reach, "--dry-run")
        assert (done.returncode, "would ask to move it" in done.stdout) == (0, True)
        done = replay(rig, broken)
        assert (done.returncode, "cannot replay" in done.stderr) == (2, True)
        done = replay(rig, rig.reach)  # a piped "y" is no person
        assert (done.returncode, "cancelled: the arm is 12" in done.stderr) == (2, True)
        with Terminal(command(rig, rig.reach)) as terminal:
            terminal.type("y\n")  # nor does an answer count that was typed before the question
            terminal.expect("[y/N]")
            terminal.type("\n")
            terminal.expect("cancelled; the arm has not moved")
            assert terminal.status() == 2
    os.remove(broken)  # noqa: PTH107


def test_after_a_yes_the_arm_goes_slowly_to_the_start_and_a_lag_of_700_ms_is_found(rig):
    rig.sim.inject_arm(lag_s=0.7)
    with rig.samples() as samples, Terminal(command(rig, rig.reach, "--rate", 2)) as terminal:
        terminal.expect("[y/N]")
        terminal.type("y\n")
        terminal.expect("Saved ")
        assert terminal.status() == 0
    rig.sim.clear_faults()

    approach = np.array([each.q_target for each in samples if each.source == ActControlSample.SOURCE_HOMING])
    assert 0 < np.degrees(abs(np.diff(approach, axis=0)).max()) / CYCLE_S <= 45.01  # homing_speed_deg_s
    evaluation = newest_evaluation(rig)
    assert evaluation["lag_s"] == pytest.approx(0.7, abs=SAMPLE_S)

    # At rate 2, what teleop was asked for at time t is what the episode holds at 2t.
    with h5py.File(rig.reach) as file:
        taken_ns, taken_y = file["debug/timestamps/control_monotonic_ns"][()], file["debug/tcp/final_target_pose"][:, 1]
    middle = slice(len(taken_y) // 4, -len(taken_y) // 4)
    reached_s = np.interp(taken_y[middle], evaluation["asked_pose"][:, 1], evaluation["cycle_s"])
    assert np.polyfit(reached_s, (taken_ns - taken_ns[0])[middle] / 1e9, 1)[0] == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(
    ("key", "reason", "status"), [("\x03", "Ctrl+C", -signal.SIGINT), (" ", "a key was pressed", 1)]
)
def test_a_key_stops_the_arm(rig, key, reason, status):
    rig.operator.go_home()
    start_y = rig.sim.observe().arms["right"].tcp_m[1]
    with rig.samples() as samples, Terminal(command(rig, rig.reach, "--rate", 0.7)) as terminal:
        wait_for(lambda: samples[-1].tcp_current.position.y > start_y + 0.01, "the arm to move", 30)
        terminal.type(key)
        terminal.expect(f"Stopped: {reason}")
        assert terminal.status() == status
        with nothing_moves(rig):
            time.sleep(0.3)
    assert (samples[-1].run_id, samples[-1].run_end) == (0, reason)
    assert samples[-1].tcp_current.position.y < start_y + 0.06  # of 0.12
    assert newest_evaluation(rig)["run_end"] == reason


def test_a_replayed_pick_puts_the_tomato_in_the_basket_and_a_lag_of_80_ms_is_found(rig):
    rig.operator.go_home()
    pick = rig.operator.pick(rig.status.wait_for)
    verdict, _, path = pick.state.partition(": ")
    assert (pick.in_basket, verdict) == (True, "SAVED")
    rig.sim.place_tomato(pick.tomato_m)
    rig.sim.inject_arm(lag_s=0.08)
    before = rig.operator.wait_until_ready()
    assert not before.in_basket

    assert replay(rig, path).returncode == 0
    wait_for(lambda: rig.sim.observe().in_basket, "the tomato to lie in the basket")
    assert rig.sim.observe().tomatoes_in_basket == before.tomatoes_in_basket + 1
    evaluation = newest_evaluation(rig)
    assert evaluation["lag_s"] == pytest.approx(0.08, abs=SAMPLE_S)
    assert (evaluation["source"], evaluation["episode"], evaluation["run_end"]) == ("replay", path, "finished")
