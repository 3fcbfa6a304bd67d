"""`act doctor --motion` on the simulated rig, as a person runs it."""

import json
import subprocess

import pytest

from isolation import wait_for
from sim_rig import SimRig
from stopped_runs import act
from terminal import KEY, Terminal


@pytest.mark.slow
def test_only_a_yes_moves_the_arm_a_key_stops_it_and_the_results_are_kept(tmp_path):
    with SimRig() as rig, rig.act_up("--sim", "--no-record").samples() as samples:
        wait_for(lambda: samples[-1].feedback_valid and samples[-1].gripper_initialised, "the arm", 60)
        command = act(rig, "doctor", "--motion")
        piped = subprocess.run(command, input="y\n" * 9, capture_output=True, text=True, timeout=60, cwd=tmp_path)
        assert (piped.returncode, "run this in a terminal" in piped.stderr) == (2, True)

        with Terminal(command, cwd=tmp_path) as terminal:

            def answer(question, keys):
                terminal.expect(question)
                terminal.text = terminal.text.replace(question, question.upper())
                terminal.type(keys)

            terminal.expect("This moves the simulated arm right_rm75")
            answer("[y/N]", "\n")
            terminal.expect("[y/N]")
            assert not any(each.command_sent for each in samples)
            answer("[y/N]", "y\n")
            answer("other/again]", "l\n")
            answer("[y/N]", "n\n")
            answer("[y/N]", "y\n")
            terminal.expect("[y/N]")
            earlier = {each.run_id for each in samples}
            answer("[y/N]", "y\n")
            wait_for(lambda: samples[-1].command_sent and samples[-1].run_id not in earlier, "the last move")
            terminal.type("x")
            terminal.expect(f"stopped: {KEY}")
            assert terminal.status() == 2
        wait_for(lambda: samples[-1].run_end == KEY and not samples[-1].command_sent, "the arm to stop")

    [path] = tmp_path.iterdir()
    results = json.loads(path.read_text())
    axis, gripper, stopped = results["steps"]
    assert (axis["direction"][1], axis["seen"], stopped["ended"]) == ("y", "left", KEY)
    assert axis["following"]["travel_mm"] == pytest.approx(40, abs=2)
    assert set(gripper["trace"]["gripper_target"]) == {0, 1}
    assert f"arm_lag_s: {results['settings']['limits']['arm_lag_s']}" in terminal.text
