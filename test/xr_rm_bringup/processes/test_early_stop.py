import subprocess
import sys

import pytest

INTERRUPTED_DEMO = """
import signal, sys
import rclpy
from xr_rm_bringup import cli
from xr_rm_bringup.commands import demo

real = {step}
def interrupted(*arguments, **options):
    signal.raise_signal(signal.SIGINT)
    return real(*arguments, **options)
{step} = interrupted
sys.exit(cli.main())
"""


@pytest.mark.parametrize("step", ["demo.load_rig", "rclpy.init"])
def test_ctrl_c_while_the_demo_is_preparing_ends_it_quietly(tmp_path, step):
    script = INTERRUPTED_DEMO.format(step=step)
    command = [sys.executable, "-c", script, "demo", "--episodes", "1", "--data-root", tmp_path]
    demo = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert demo.returncode > 0
    assert "Traceback" not in demo.stderr and "started" not in demo.stderr
