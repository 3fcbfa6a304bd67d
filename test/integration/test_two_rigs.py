"""Two rigs in one domain: a simulated one that records in /rig_a, and a mock with no namespace.

An absolute name anywhere in the first would reach the second.
"""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest
from act_lifecycle_msgs.msg import ActControlSample

from act_lifecycle.interfaces import qos
from commands import ACT
from graph_names import assert_kept_apart, wait_for_names
from isolation import free_port, wait_for
from scripted_policy import ScriptedPolicy, creep, start_act_policy
from sim_rig import SMALL_CAMERAS, SimRig
from stopped_runs import act
from terminal import Terminal

pytestmark = pytest.mark.slow

RIG_A = ("--namespace", "rig_a")
SAMPLES = "/xr_rm/right_rm75/act_control_sample"


@pytest.fixture(scope="module")
def rig():
    monitor = {"port": free_port(socket.SOCK_STREAM)}
    with SimRig(namespace="/rig_a", cameras=SMALL_CAMERAS, monitor=monitor) as rig:
        rig.act_up("--sim", "--monitor", *RIG_A).wait_until_idle(60)
        rig.alone = run(rig, "label")
        command = [*ACT, "up", "--mock", "--udp-port", str(free_port())]
        environment = os.environ | {"ROS_DOMAIN_ID": str(rig.domain_id), "XDG_STATE_HOME": str(rig.folder)}
        with subprocess.Popen(command, env=environment) as mock:
            try:
                rig.mock_samples = rig.peer.collect(ActControlSample, SAMPLES, qos.SAMPLES)
                wait_for(lambda: rig.mock_samples, "the mock's samples", 60)
                yield rig
            finally:
                mock.send_signal(signal.SIGINT)


def run(rig, *words):
    done = subprocess.run(
        list(map(str, act(rig, *words))), stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=90
    )
    print(done.stdout, done.stderr)
    return done


@contextmanager
def mock_untouched(rig):
    yield
    seen = len(rig.mock_samples)
    wait_for(lambda: len(rig.mock_samples) > seen, "the mock to be still running")
    for sample in list(rig.mock_samples):
        assert not (sample.command_sent or sample.run_id)
        assert min(sample.left_input_age_s, sample.right_input_age_s) > sample.input_timeout_s


def test_no_name_escapes_the_namespace(rig):
    expected = ("/diagnostics", "/recorder/command", "/cam_high/color/image_raw", "/act_policy/report", "/act_monitor")
    graph = wait_for_names(rig.peer.node, SAMPLES, *(f"/rig_a{name}" for name in expected))
    assert_kept_apart(graph, "/rig_a")
    outside = {node for node in graph if not node.startswith("/rig_a/")}
    assert {f"/rig_a{node}" for node in outside} <= set(graph)
    assert not outside & {"/lifecycle_manager", "/act_episode_recorder", "/cam_high", "/act_monitor"}


def test_a_command_finds_the_only_rig_and_never_guesses_between_two(rig):
    assert (rig.alone.returncode, rig.alone.stderr) == (0, "using the rig in namespace /rig_a\n")
    unnamed = run(rig, "label", "--operator", "nobody")
    assert (unnamed.returncode, "--namespace / or --namespace rig_a" in unnamed.stderr) == (2, True)
    assert "no recorder answers" in run(rig, "label", "--namespace", "/", "--operator", "nobody").stderr
    assert run(rig, "label", *RIG_A, "--scene", "left row").stdout == "operator: \nscene: left row\n"


def test_status_and_the_doctor_see_one_rig(rig):
    assert "act_episode_recorder" in run(rig, "status", *RIG_A).stdout
    assert run(rig, "status", "--namespace", "/").stdout.split()[-2:] == ["recording", "off"]
    doctor = run(rig, "doctor", "--sim", "--config", rig.config, "--seconds", 1, *RIG_A).stdout
    assert "namespace /rig_a" in doctor and "simulated right_rm75" in doctor


def test_calibration_is_not_offered_the_other_rigs_cameras(rig, tmp_path):
    pytest.importorskip("cv2")
    live = ("calibrate", "intrinsics", tmp_path / "views", "--live")
    assert "no camera publishes images" in run(rig, *live, "--namespace", "/").stderr
    with Terminal(act(rig, *live, *RIG_A, "--camera", "cam_high")) as terminal:
        terminal.expect("Watching /rig_a/cam_high/color.")


def test_a_rig_that_wants_the_same_port_is_refused_before_it_starts(rig):
    refused = run(rig, "up", "--mock", "--namespace", "rig_b", "--udp-port", rig.udp_port)
    [line] = refused.stderr.splitlines()
    assert (refused.returncode, f"another rig already uses UDP port {rig.udp_port}" in line) == (2, True)


def test_the_keyboard_finds_its_rigs_port_and_refuses_the_others(rig):
    with mock_untouched(rig):
        with Terminal(act(rig, "keyboard", *RIG_A)) as terminal:
            terminal.expect("100% open")
        with Terminal(act(rig, "keyboard", "--namespace", "/", "--udp-port", rig.udp_port)) as terminal:
            terminal.expect("the rig does not hear UDP")


def test_an_operator_a_replay_and_a_policy_move_only_their_own_arm(rig, tmp_path):
    with mock_untouched(rig):
        episode = rig.attach().record_episode()
        assert run(rig, "replay", episode, *RIG_A).returncode == 0
        with ScriptedPolicy(lambda _number, state: creep(state)) as server:
            arguments = ("--start", episode, "--record", "--out", tmp_path, "--max-steps", 75)
            policy = start_act_policy(rig, server, *RIG_A, *arguments)
            output, _ = policy.communicate(timeout=90)
        assert policy.returncode == 0, output
        assert list(rig.task_folder.with_name("picks_rollouts").rglob("*.hdf5")), output
