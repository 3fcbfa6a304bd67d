"""The motion check's moves and figures, through the real control cycle on a handed clock."""

import itertools
import json

import numpy as np
import pytest

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import Source
from act_tools.motion_check import measure, moves
from act_tools.motion_check.findings import AXIS, GRIPPER, TARGETS_STOP, WAYS, Step, conclude
from act_tools.motion_check.results import write_results
from run_owner import Owner
from teleop_bench import HOME_DEG, Bench, ServoArm, headset, rig_settings
from xr_rm_teleop.control.runs.action_queue import POSE, Chunk
from xr_rm_teleop.input.clutch import base_from_headset
from xr_rm_teleop.nodes.sample_message import SampleWriter

X, Y, Z = np.eye(3)


class StallingArm(ServoArm):
    """Takes no targets until `deaf_until_ns`, like a controller that is serving the gripper."""

    deaf_until_ns = 0

    def send(self, command):
        return self._clock() < self.deaf_until_ns or super().send(command)


class Rig:
    def __init__(self, lag_s=0.15, start_deg=HOME_DEG, **changes):
        self.bench = Bench(start_deg, lambda q, clock: StallingArm(q, clock, lag_s), **changes)
        self.bench.step()
        self.bench.gripper.work(0)
        self.bench.step()

    @property
    def sample(self):
        return SampleWriter(self.bench.cycle).fill(self.bench.outcomes[-1], 0)

    def step(self, kind, direction=X, stall_s=0.0, sink_rad_s=0.0):
        bench, start, samples = self.bench, self.sample, []
        owner = Owner(bench, Source.REPLAY)
        if kind == TARGETS_STOP:
            legs = moves.out_silence_and_back(start, direction)
        else:
            legs = moves.out_and_back(start, direction, work_gripper=kind == GRIPPER)
        start_ns, move, step = bench.now_ns, moves.Move(start, legs), Step(kind, direction)
        while (now_s := (bench.now_ns - start_ns) / 1e9) < move.duration_s and not step.ended:
            if leg := move.due(now_s, self.sample):
                times_ns = start_ns + (leg.times_s * 1e9).astype(np.int64)
                owner.runs.request_queue.put(Chunk(owner.id, POSE, times_ns, leg.poses.ravel(), leg.gripper))
            [outcome] = owner.wait(1 / bench.rate_hz)
            if outcome.gripper.pending:
                bench.arm.deaf_until_ns = bench.now_ns + stall_s * 1e9
                bench.gripper.work(0)
            if now_s < legs[-1].times_s[0] and not outcome.command_sent:
                bench.arm.sag_rad += sink_rad_s / bench.rate_hz
            samples.append(self.sample)
            step.ended = move.problem or ("" if samples[-1].run_id else owner.runs.end)
        owner.runs.finish("finished")
        step.following, step.stopping = measure.following(samples, direction), measure.stopping(samples, direction)
        step.trace = measure.trace(samples, direction)
        return step


@pytest.fixture(scope="module")
def plain():
    return Rig().step(AXIS)


@pytest.mark.parametrize(("lag_s", "direction"), [(0.03, Y), (0.4, -Z)])
def test_a_planted_lag_is_found_and_the_tool_ends_where_it_began(lag_s, direction):
    rig = Rig(lag_s)
    step = rig.step(AXIS, direction)
    assert not step.ended and step.following.straight
    assert step.following.lag_s == pytest.approx(lag_s, abs=0.01)
    assert step.following.travel_mm == pytest.approx(40, abs=1)
    assert abs(step.trace["measured_mm"][-1]) < 1
    assert rig.bench.fingers.moves == [1.0]  # from start-up
    limits = conclude([step]).settings["limits"]
    assert lag_s * 1.4 < rig_settings(limits=limits).limits.arm_lag_s < lag_s * 1.5 + 0.15
    rig.bench.assert_within_limits()


@pytest.mark.parametrize(("stall_s", "verdict"), [(0, "no stall"), (0.08, "a command"), (0.2, "a command")])
def test_a_controller_that_holds_targets_up_for_the_gripper_is_found(plain, stall_s, verdict):
    rig = Rig()
    step = rig.step(GRIPPER, stall_s=stall_s)
    assert rig.bench.fingers.moves == [1.0, 0.0, 1.0]
    assert step.following.stall_s == pytest.approx(stall_s, abs=0.025)
    assert conclude([plain, step]).lines["gripper"].startswith(verdict)
    assert conclude([step]).lines["gripper"].startswith("not measured")


def test_an_arm_that_holds_without_targets_is_told_from_one_that_sinks():
    step = Rig(0.4).step(TARGETS_STOP)
    assert step.stopping.silence_s > 2 and step.stopping.rest_error_mm < 0.5
    assert 3 < step.stopping.travel_mm < 0.4 * 30 and 0.1 < step.stopping.settle_s < 0.4
    assert conclude([step]).lines["targets stop"].startswith("the arm holds")
    assert "does not hold" in conclude([Rig().step(TARGETS_STOP, sink_rad_s=0.001)]).lines["targets stop"]


def test_an_arm_that_sank_without_targets_is_not_pulled_back_at_full_speed():
    rig = Rig(0.1, limits={"arm_lag_s": 0.2})
    step = rig.step(TARGETS_STOP, sink_rad_s=0.008)
    assert "does not hold" in step.ended
    sent = [each for each in rig.bench.outcomes if each.command_sent]
    assert max(each.tcp_command.distance_to(each.tcp_current)[0] for each in sent) < 0.005


def test_an_arm_that_is_driven_or_still_on_its_way_is_not_at_rest():
    rig = Rig(1.0, limits={"arm_lag_s": 2})
    start, owner = rig.sample, Owner(rig.bench, Source.REPLAY)
    leg, _ = moves.out_silence_and_back(start, X)
    times_ns = rig.bench.now_ns + (leg.times_s * 1e9).astype(np.int64)
    owner.runs.request_queue.put(Chunk(owner.id, POSE, times_ns, leg.poses.ravel(), leg.gripper))
    samples = []
    for _ in range(12):
        owner.wait(0.3)
        samples.append(rig.sample)
    resting = [moves.at_rest(*pair) for pair in itertools.pairwise(samples)]
    assert not (samples[6].command_sent or any(resting[:7]))
    assert resting[-1]


def test_the_move_goes_away_from_the_nearer_wall_and_a_cramped_one_names_no_direction():
    at_m = Rig().bench.tcp.position
    rig = Rig(
        workspace={"min_m": (at_m - (0.015, 0.1, 0.1)).tolist(), "max_m": np.add(at_m, (0.01, 0.2, 0.2)).tolist()}
    )
    assert [moves.direction_name(moves.roomy_direction(rig.sample, axis)) for axis in (0, 1)] == ["-x", "+y"]
    assert not rig.step(AXIS, -X).following.straight
    with pytest.raises(Refusal, match="outside the workspace"):
        moves.require_ready(Rig(workspace={"min_m": (at_m + 0.05).tolist(), "max_m": (at_m + 0.3).tolist()}).sample)


def test_near_a_singularity_the_move_is_ended_and_counts_for_nothing():
    step = Rig(start_deg=[0, 10, 0, 3, 0, 50, 0]).step(AXIS, -Z)
    assert "elbow and the wrist bent" in step.ended
    assert not conclude([step]).settings


def test_the_settings_make_the_arm_follow_the_hand_for_all_24_mountings_and_no_other_answers_give_any():
    fitting = 0
    for seen in itertools.product(WAYS, repeat=3):
        steps = [Step(AXIS, direction, seen=way) for direction, way in zip((X, -Y, Z), seen, strict=True)]
        if settings := conclude(steps).settings:
            fitting += 1
            axes = base_from_headset(rig_settings(**settings), 0)
            for step in steps:
                assert axes @ headset(*WAYS[step.seen]) == pytest.approx(step.direction, abs=1e-9)
    assert fitting == 24


def test_the_results_hold_no_address_or_path(plain, tmp_path):
    fault = "arm fault: 192.168.1.18:8080 is silent at 30 mm/s; see /home/li wei/rig.yaml; or ~/rig.log"
    write_results(tmp_path / "results.json", Rig().sample, [plain, Step(AXIS, Y, ended=fault)], fault)
    results = json.loads((tmp_path / "results.json").read_text())
    public = "arm fault: [removed] is silent at 30 mm/s; see [removed]; or [removed]"
    assert results["ended_early"] == results["steps"][1]["ended"] == public
    assert results["steps"][0]["following"]["lag_s"] == plain.following.lag_s
