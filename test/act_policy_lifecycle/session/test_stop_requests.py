"""What a command that moves the arm takes as a request to stop, in real pseudo-terminals and with no rig."""

import sys

import pytest

from isolation import wait_for
from terminal import KEY, STOPS, Terminal

# It prints between the stop and its result, as a command does before it saves.
COMMAND = """
import pathlib, sys, time
from act_lifecycle.process import Stop
from act_policy_lifecycle.session.stop_requests import stop_requests

with stop_requests(Stop()) as (keyboard, cancelled):
    answer = keyboard.ask("Move?", cancelled) if sys.argv[2:] else ""
    pathlib.Path(sys.argv[1] + ".ready").touch()
    while not cancelled():
        time.sleep(0.01)
    print("Stopped", flush=True)
    pathlib.Path(sys.argv[1]).write_text(answer + cancelled())
"""


def command(result, *arguments):
    return [sys.executable, "-c", COMMAND, result, *arguments]


def wait_until_ready(result):
    wait_for(result.with_suffix(".ready").exists, "the command to start", 30)


def reason_in(result):
    wait_for(lambda: result.exists() and result.read_text(), "the command to stop")
    return result.read_text()


@pytest.mark.parametrize("name", STOPS)
def test_it_is_heard_and_no_output_holds_the_command_up(tmp_path, name):
    before, piped, happen, reason = STOPS[name]
    with Terminal([*before, *command(tmp_path / "result")], piped, tmp_path) as terminal:
        wait_until_ready(tmp_path / "result")
        happen(terminal)
        assert reason_in(tmp_path / "result") == reason
        if "stalled" not in name:
            assert terminal.status() == 0


def test_ctrl_s_at_a_question_is_no_yes_and_freezes_nothing(tmp_path):
    with Terminal(command(tmp_path / "result", "ask")) as terminal:
        terminal.expect("Move?")
        terminal.type("\x13\n")
        wait_until_ready(tmp_path / "result")
        terminal.type("\x11")
        terminal.expect("Stopped")
        assert reason_in(tmp_path / "result") == "\x13" + KEY


def test_one_key_stops_two_commands_of_a_script_and_the_terminal_is_restored(tmp_path):
    script = '"$@" left & until [ -e left.ready ]; do sleep 0.02; done; "$@" right & wait'
    # The first stays a moment, as a real command does while it closes its run.
    program = COMMAND + "    time.sleep(0.5)\n"
    with Terminal(["sh", "-c", script, "sh", sys.executable, "-c", program], cwd=tmp_path) as terminal:
        wait_until_ready(tmp_path / "right")
        terminal.type("\x13")
        assert [reason_in(tmp_path / side) for side in ("left", "right")] == [KEY, KEY]
        assert terminal.status() == 0
