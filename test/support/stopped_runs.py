"""Replays, policies and moves to a start on a simulated rig, each stopped from its terminal while the arm moves."""

import contextlib
import time

import numpy as np
from act_lifecycle_msgs.msg import ActControlSample

from commands import ACT
from isolation import wait_for
from scripted_policy import ScriptedPolicy, creep
from terminal import STOPS, Terminal


def record_reach(rig):
    rig.operator.rest(0.3)
    rig.start_episode()
    rig.move((0, 0.12, 0.03), 2.1)
    verdict, _, path = rig.end_episode().partition(": ")
    assert verdict == "SAVED", path
    return path


def act(rig, *arguments):
    return ["env", f"ROS_DOMAIN_ID={rig.domain_id}", *ACT, *map(str, arguments)]


@contextlib.contextmanager
def stopped(rig, words, source, name):
    """Gives the terminal, the first sample after the run, and the seconds from the event to that sample."""
    before, piped, happen, _reason = STOPS[name]
    with rig.samples() as samples, Terminal([*before, *words], piped, rig.folder) as terminal:

        def moving():
            driven = [sample.q_actual for sample in samples if sample.source == source]
            return driven and np.ptp(driven, axis=0).max() > 0.02

        wait_for(lambda: moving() or terminal.process.poll() is not None, "the arm to move", 30)
        assert moving(), "the command ended before the arm moved"
        run_id = samples[-1].run_id
        happen(terminal)
        happened_ns = time.monotonic_ns()
        wait_for(lambda: samples[-1].ended_run_id == run_id, "the run to end")
        end = next(sample for sample in samples if sample.ended_run_id == run_id)
        yield terminal, end, (end.control_monotonic_ns - happened_ns) / 1e9


def stopped_replay(rig, reach, out, name):
    rig.operator.go_home()
    return stopped(rig, act(rig, "replay", reach, "--rate=0.5", "--out", out), ActControlSample.SOURCE_REPLAY, name)


@contextlib.contextmanager
def stopped_policy(rig, out, name, *arguments, on_the_way=False):
    """`on_the_way` stops it in the move to the start pose."""
    with rig.samples() as samples:
        start = [*samples[-1].q_actual, 1.0]
    start[6] += 1.5 * on_the_way * (1 if start[6] < 0 else -1)
    source = ActControlSample.SOURCE_HOMING if on_the_way else ActControlSample.SOURCE_POLICY
    with ScriptedPolicy(lambda _number, state: creep(state), {"prompts": ["pick"], "start_state": start}) as server:
        words = act(rig, "policy", "--port", server.port, "--out", out, *arguments)
        with stopped(rig, words, source, name) as result:
            yield result
