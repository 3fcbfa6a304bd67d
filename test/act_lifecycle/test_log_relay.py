import os
import re
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from act_lifecycle.log_relay import LINES_BEFORE_EXIT, MAX_LINES, Backlog
from isolation import wait_for
from stalled_output import Output
from xr_rm_bringup.processes.process import Process

START = "from act_lifecycle.log_relay import relay_output; relay_output()\n"
FLOOD = """
import ctypes, logging, sys
from act_lifecycle.process import ros_process
import rclpy.logging

with ros_process():
    logger = rclpy.logging.get_logger("flood")
    for _ in range(2500):
        print("line from print", flush=True)
        logging.warning("line from logging")
        ctypes.CDLL(None).dprintf(1, b"line from C\\n")
        sys.stderr.write("line from stderr\\n")
    for _ in range(100):
        logger.info("line from rclpy" + "." * 1000)
"""
LAUNCHER = """
import sys
from xr_rm_bringup.processes.launcher import Launcher
from xr_rm_bringup.processes.process import Process, never_wait_for_terminal

never_wait_for_terminal()
for script in sys.argv[1:]:
    Launcher([Process("node", [sys.executable, "-c", script], "stop_rig", 0)]).run(lambda: False)
"""


@pytest.fixture(autouse=True)
def log_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))


def run(output, script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, stdout=output.fd, stderr=output.fd, timeout=30).returncode


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["terminal", "pipe"])
def test_no_writer_waits_and_every_line_is_shown_or_counted(ros_domain, tmp_path, kind):
    with Output(kind) as output:
        output.stall()
        assert run(output, START + FLOOD + "print('the end')") == 0
        assert "line from" not in output.text
        output.resume()
        wait_for(lambda: "the end" in output.text, "the last line")
    dropped = sum(map(int, re.findall(r"(\d+) lines were dropped", output.text)))
    assert dropped > 5000
    assert output.text.count("line from") + dropped == 10_100
    [file] = tmp_path.iterdir()  # and none of ROS's own, which the logging thread would write
    assert str(file) in output.text


@pytest.mark.parametrize("kind", ["terminal", "pipe"])
def test_a_closed_output_fails_no_writer_and_the_file_has_the_lines(tmp_path, kind):
    with Output(kind) as output:
        output.leave()
        assert run(output, START + "for n in range(1000): print('\\x1b[31m' + 'x' * 200, n, flush=True)") == 0
    expected = "".join(f"{'x' * 200} {n}\n" for n in range(1000))
    wait_for(lambda: [file.read_text() for file in tmp_path.iterdir()] == [expected], "the file")


@pytest.mark.slow
def test_last_words_outlast_a_flood_that_follows_them():
    crash = "import ctypes; ctypes.CDLL(None).printf(b'said in C'); ctypes.string_at(0)"
    flood = "for n in range(20_000): print(n)"
    with Output("terminal") as output:
        output.stall()
        run(output, LAUNCHER, "1 / 0", crash, flood + "\nprint('the end')")
        output.resume()
        wait_for(lambda: "the end" in output.text, "the last line")
    words = "Traceback", "ZeroDivisionError", "said in C", "Segmentation fault", "signal 11", "lines were dropped"
    places = [output.text.index(word) for word in words]
    assert places == sorted(places)


def test_a_killed_process_loses_no_line_and_its_streams_stay_apart():
    script = START + "import os; os.write(1, b'out'); os.write(2, b'err'); os.kill(os.getpid(), 9)"
    killed = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=30)
    assert (killed.returncode, killed.stdout, killed.stderr) == (-signal.SIGKILL, b"out", b"err")


def test_a_log_file_that_hangs_does_not_hold_up_the_terminal(tmp_path):
    # Opening a FIFO that nobody reads waits as a frozen disk does.
    script = START + "import os; os.mkfifo(os.environ['_ACT_LOG_FILE']); print('x\\n' * 4000 + 'the end')"
    with Output("pipe") as output:
        assert run(output, script) == 0
        wait_for(lambda: output.text == "x\n" * 4000 + "the end\n", "every line")
    [fifo] = tmp_path.iterdir()
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)  # lets the relay finish
    fifo.unlink()
    os.close(reader)


@given(st.lists(st.sampled_from([0, 1, 150, 3000, "exit", "read"]), max_size=12))
def test_the_backlog_is_bounded_and_in_order_and_keeps_the_last_exit(steps):
    notice = Process("node", [], "respawn", 0).exit_notice(-9, "0").encode()
    backlog, numbers, count, last_exit = Backlog(), [], 0, None
    for step in steps:
        if step == "read":
            numbers += [backlog.pop()[0] for _ in range(min(len(backlog), 100))]
            continue
        for line in [b"last words", notice] if step == "exit" else [b"x"] * step:
            backlog.add(line)
            count += 1
        last_exit = count if step == "exit" else last_exit
        assert len(backlog) <= MAX_LINES + 5 * LINES_BEFORE_EXIT
    numbers += [backlog.pop()[0] for _ in range(len(backlog))]
    assert numbers == sorted(set(numbers))
    assert not count or numbers[-1] == count
    assert not last_exit or {last_exit - 1, last_exit} <= set(numbers)
