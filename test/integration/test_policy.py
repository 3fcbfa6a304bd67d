"""`act policy` on the simulated rig, against scripted servers, judged on what the arm's controller received."""

import contextlib
import os
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from act_lifecycle_msgs.msg import ActControlSample

from act_dataset.observation import IMAGE_KEYS, PROMPT
from act_dataset.reader import open_episode
from act_dataset.samples import robot_of
from act_dataset.selection.mark_index import mark_of
from act_lifecycle.errors import Refusal
from act_policy_lifecycle.inference.settings import PolicySettings
from act_policy_lifecycle.session.arm_link import ArmLink
from act_policy_lifecycle.session.arm_session import Session
from act_policy_lifecycle.session.between_trials import open_gripper_for_start
from act_policy_lifecycle.session.keyboard import Keyboard
from act_policy_lifecycle.trials.pick_end import PICKED
from act_policy_lifecycle.trials.sequence import Plan, run_trials
from isolation import wait_for
from scripted_policy import WARM_UPS, ScriptedPolicy, creep, finish, read_steps, start_act_policy
from sim_rig import SMALL_CAMERAS, SimRig

pytestmark = pytest.mark.slow

BAD_AT = 2
POISON_JOINT = 5


@pytest.fixture(scope="module")
def rig():
    with SimRig(cameras=SMALL_CAMERAS) as rig:
        yield rig.act_up("--sim").attach()


@pytest.fixture(scope="module")
def session(rig):
    """The command's own loop in this process, which saves starting Python for each case."""
    link = ArmLink(rig.peer.node, "right_rm75")
    return Session(rig.peer.node, link, robot_of(link.sample), Keyboard())


def trials_of(session, server, tmp_path, settings=(), hooks=(), **plan):
    settings = PolicySettings(port=server.port, **dict(settings))
    return run_trials(session, Plan(settings, out=tmp_path, **plan), **dict(hooks))


def here(session):
    return {"prompts": ["pick"], "start_state": [*session.link.sample.q_actual, 1.0]}


def targets_deg(rig, since_ns):
    return np.array([each.joints_deg for each in rig.sim.received("movej_canfd", since_ns=since_ns)]).reshape(-1, 7)


def assert_holds(rig):
    time.sleep(0.15)  # braking
    since_ns = time.monotonic_ns()
    time.sleep(0.25)
    assert len(np.unique(targets_deg(rig, since_ns), axis=0)) <= 1


def poisoned(state):
    """A reply that shows at the controller if any of it is used."""
    reply = creep(state)
    reply["actions"][:, POISON_JOINT] += 0.3
    return reply


def late(state):
    time.sleep(0.6)
    return poisoned(state)


def with_nan(state):
    reply = poisoned(state)
    reply["actions"][-1, 2] = np.nan
    return reply


FAILURES = {
    "late": (late, "did not send a reply within 0.4 s"),
    "nan": (with_nan, "holds nan for joint3 in row 9"),
    "narrow": (lambda state: {"actions": poisoned(state)["actions"][:, :7]}, "shape (10, 7), the rm75 needs rows of 8"),
    "error": (lambda _state: "Traceback:\nRuntimeError: out of memory", "RuntimeError: out of memory"),
    "closed": (lambda _state: None, "closed the connection"),
    "silent": (lambda _state: time.sleep(1.2), "did not send a reply within 0.4 s"),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failing_server_ends_the_trials_and_the_arm_holds(rig, session, tmp_path, capsys, name):
    fail, reason = FAILURES[name]
    mode = ("overlap", "serial")[list(FAILURES).index(name) % 2]
    since_ns = time.monotonic_ns()
    with ScriptedPolicy(lambda number, state: (fail if number >= BAD_AT else creep)(state), here(session)) as server:
        [trial] = trials_of(session, server, tmp_path, {"timeout_s": 0.4, "mode": mode}, trials=2)
        assert_holds(rig)
    assert reason in trial.ended and not trial.completed
    assert reason in capsys.readouterr().out and reason in session.link.sample.run_end
    assert len(server.requests) == WARM_UPS + BAD_AT + 1
    moved_deg = np.ptp(targets_deg(rig, since_ns), axis=0)
    assert moved_deg[0] > 0.2 and moved_deg[POISON_JOINT] < 0.1


def test_a_slow_first_reply_is_waited_out_before_the_arm_moves_and_every_step_is_logged(rig, session, tmp_path):
    def answer(number, state):
        time.sleep(0.7 if number == -WARM_UPS else 0.02)
        return poisoned(state) if number < 0 else creep(state)

    since_ns = time.monotonic_ns()
    with ScriptedPolicy(answer, here(session)) as server:
        options = ("--max-steps", 22, "--timeout-s", 0.5, "--resize-size", 96, "--prompt", "say: 'hi'")
        status, shown = finish(start_act_policy(rig, server, *options, "--out", tmp_path))
    assert status == 0 and "max_steps reached" in shown and "trained on ['pick']" in shown
    first_asked_ns, observation = server.requests[WARM_UPS]
    assert rig.sim.received("movej_canfd", since_ns=since_ns)[0].time_ns > first_asked_ns
    assert observation[PROMPT] == "say: 'hi'" and observation[IMAGE_KEYS["base_0_rgb"]].shape == (96, 96, 3)

    steps, sent_deg = read_steps(tmp_path), targets_deg(rig, since_ns)
    assert steps["chunk"].tolist() == [step // 5 for step in range(22)]
    assert (steps["inference_ms"] >= 20).all() and (steps["server_ms"] == 1.5).all()
    assert (steps["image_age_ms"] > 0).all() and (steps["state_age_ms"] > 0).all()
    assert sent_deg[-1, 0] == pytest.approx(np.degrees(steps["joint1"][-1]), abs=0.02)
    assert np.ptp(sent_deg[:, POISON_JOINT]) < 0.1
    assert (tmp_path / "evaluations/evaluation_0.hdf5").exists()


def test_a_dry_run_infers_and_moves_nothing(rig, session, tmp_path):
    since_ns = time.monotonic_ns()
    with ScriptedPolicy(lambda _number, state: creep(state, gripper=0)) as server:
        [trial] = trials_of(session, server, tmp_path, {"dry_run": True, "max_steps": 10})
    assert trial.completed and len(read_steps(tmp_path)["step"]) == 10
    assert not rig.sim.received("movej_canfd", "write_single_register", since_ns=since_ns)


def test_a_policy_for_another_robot_is_refused_before_any_move(rig, session, tmp_path):
    since_ns = time.monotonic_ns()
    with ScriptedPolicy(lambda _number, state: creep(state), {"robot": "cr5"}) as server:
        with pytest.raises(Refusal, match="the policy's robot is 'cr5', this rig's is 'rm75'"):
            trials_of(session, server, tmp_path)
        assert not server.requests and not len(targets_deg(rig, since_ns))


@pytest.mark.parametrize(("terminal", "refusal"), [(False, "run this in a terminal"), (True, "cancelled")])
def test_a_real_arm_does_not_move_without_a_yes(rig, session, tmp_path, terminal, refusal):
    class RealLink(ArmLink):
        def _on_sample(self, sample):
            sample.simulated = False
            super()._on_sample(sample)

    keyboard, since_ns = Keyboard(), time.monotonic_ns()
    keyboard.present, keyboard.ask = terminal, lambda *_: "n"
    real = Session(session.node, RealLink(session.node, "right_rm75"), session.robot, keyboard)
    for metadata in (None, here(session)):  # the move home, and the policy's own
        with ScriptedPolicy(lambda _number, state: creep(state), metadata) as server:
            with pytest.raises(Refusal, match=refusal):
                trials_of(real, server, tmp_path)
            assert len(server.requests) <= WARM_UPS
    assert not len(targets_deg(rig, since_ns))


def test_a_real_gripper_that_is_closed_is_not_opened_for_a_start_without_a_yes(rig, session):
    link = SimpleNamespace(sample=ActControlSample(gripper_target=0.0), cancelled=lambda: "")
    keyboard = Keyboard()
    for keyboard.present, refusal in ((False, "run this in a terminal"), (True, "cancelled; the arm holds")):
        keyboard.ask = lambda *_: "n"
        with pytest.raises(Refusal, match=refusal):
            open_gripper_for_start(Session(session.node, link, session.robot, keyboard), [0.0] * 7 + [1.0])


def test_each_trial_starts_from_home_ends_on_release_and_is_kept_with_its_outcome(rig, session, tmp_path):
    def answer(number, state):
        return creep(state, 0.004 * (number < 4), gripper=0.45 if number == 0 else float(number > 3))

    starts_rad, outcomes = [], iter((True, False))
    hooks = {"judge": lambda: next(outcomes), "before_trial": lambda _: starts_rad.append(session.link.sample.q_actual)}
    with ScriptedPolicy(answer) as server:
        trials = trials_of(session, server, tmp_path, {"max_steps": 300}, hooks, trials=2, record=True)
    assert [trial.ended for trial in trials] == [PICKED] * 2
    assert np.degrees(starts_rad) == pytest.approx(np.tile([0, 15, 0, 120, 0, -45, 0], (2, 1)), abs=0.6)
    for trial, outcome in zip(trials, ("success", "failure"), strict=True):
        path = trial.saved_path
        assert path and path.parent.name == "picks_rollouts"
        assert mark_of(Path(path)).outcome == outcome
        with open_episode(Path(path)) as episode:
            gripper = episode.action[:, 7]
            assert gripper[0] == gripper[-1] == 1 and np.count_nonzero(np.diff(gripper)) == 2


def test_grip_takes_over_and_the_rollout_is_kept_as_a_failure_with_both_in_control(rig, session, tmp_path):
    start = rig.task_folder.with_name("picks_rollouts") / "episode_0.hdf5"
    with ScriptedPolicy(lambda _number, state: creep(state, gripper=0)) as server:
        options = ("--record", "--trials", 2, "--mode", "overlap", *(("--start", start) if start.exists() else ()))
        command = start_act_policy(rig, server, *options, "--out", tmp_path)
        wait_for(lambda: len(server.requests) > WARM_UPS + 6, "the policy to drive")
        rig.operator.grip()
        rig.sway(1.2)
        rig.operator.release()
        status, shown = finish(command)
    assert status == 1 and "Grip was pressed" in shown and "Trial 2" not in shown
    path = Path(shown.partition("SAVED: ")[2].splitlines()[0])
    assert mark_of(path).outcome == "failure"
    with open_episode(path) as episode:
        sources = episode["debug/control/source"]
    assert sources[0] == ActControlSample.SOURCE_POLICY and ActControlSample.SOURCE_OPERATOR in sources


@contextlib.contextmanager
def server_and_terminal(session):
    keys, terminal = os.openpty()
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(ScriptedPolicy(lambda _number, state: creep(state), here(session)))
        stack.callback(os.close, keys)
        stack.callback(os.close, terminal)
        yield server, keys, terminal, stack


def read_to_the_question(command):
    shown = ""
    while "Did it succeed?" not in shown and (letter := command.stdout.read(1)):
        shown += letter
    return shown


def test_a_key_ends_the_trial_and_the_person_is_asked_for_its_outcome(rig, session, tmp_path):
    with server_and_terminal(session) as (server, keys, terminal, stack):
        command = start_act_policy(rig, server, "--record", "--out", tmp_path, terminal=terminal)
        stack.callback(command.kill)
        wait_for(lambda: len(server.requests) > WARM_UPS + 12, "the policy to drive")
        assert session.link.sample.gripper_state == 1  # the last test left it closed
        os.write(keys, b" ")
        shown = read_to_the_question(command)
        assert_holds(rig)
        os.write(keys, b"y\n")
        assert finish(command)[0] == 0
    assert "Ended: a key was pressed" in shown
    assert mark_of(Path(shown.partition("SAVED: ")[2].splitlines()[0])).outcome == "success"


def test_a_killed_command_stops_the_arm_and_leaves_the_node_usable(rig, session, tmp_path):
    with ScriptedPolicy(lambda _number, state: creep(state), here(session)) as server:
        command = start_act_policy(rig, server, "--mode", "overlap", "--out", tmp_path)
        wait_for(lambda: len(server.requests) > WARM_UPS + 1, "the policy to drive")
        with pytest.raises(Refusal, match="another `act policy`"):
            trials_of(session, server, tmp_path)
        command.kill()
        finish(command)
        wait_for(lambda: "silent" in session.link.sample.run_end, "teleop to end the run", 5)
        assert_holds(rig)
        assert trials_of(session, server, tmp_path, {"max_steps": 5})[0].completed


def test_a_killed_commands_rollout_ends_with_its_run_as_a_failure(rig, session, tmp_path):
    rig.wait_until_idle()
    with ScriptedPolicy(lambda _number, state: creep(state), here(session)) as server:
        command = start_act_policy(rig, server, "--record", "--out", tmp_path)
        wait_for(lambda: len(server.requests) > WARM_UPS + 4, "the policy to drive")
        rig.status.skip_unread()
        command.kill()
        finish(command)
        wait_for(lambda: not session.link.sample.run_id and not session.link.sample.source, "the run to end", 5)
    rig.operator.grip()
    rig.sway(1.0)
    verdict, _, path = rig.end_episode().partition(": ")
    rig.status.wait_for("ARMED")  # that B came after the rollout, and begins a demonstration
    rig.operator.press("B")
    assert verdict == "SAVED" and mark_of(Path(path)).outcome == "failure"
    with open_episode(Path(path)) as episode:
        assert set(episode["debug/control/source"]) == {ActControlSample.SOURCE_POLICY}


def test_a_command_killed_at_its_question_leaves_a_failure_with_the_policys_prompt(rig, session, tmp_path):
    with server_and_terminal(session) as (server, _keys, terminal, _stack):
        command = start_act_policy(rig, server, "--record", "--max-steps", 15, "--out", tmp_path, terminal=terminal)
        shown = read_to_the_question(command)
        command.kill()
        finish(command)
    assert "Did it succeed?" in shown
    mark = mark_of(Path(shown.partition("SAVED: ")[2].splitlines()[0]))
    assert (mark.outcome, mark.prompt) == ("failure", "pick")


def test_a_stale_camera_ends_the_trial_and_its_old_image_is_never_sent(rig, session, tmp_path):
    def answer(number, state):
        if number == BAD_AT:
            rig.sim.inject_camera("cam_right_wrist", silent=True)
        return creep(state)

    with ScriptedPolicy(answer, here(session)) as server:
        [trial] = trials_of(session, server, tmp_path)
    rig.sim.clear_faults()
    assert "cam_right_wrist" in trial.ended and not trial.completed
    assert len(server.requests) == WARM_UPS + BAD_AT + 1
    assert_holds(rig)
