"""`act demo --policy`, whole. It records eight takes, which is too long for the default tests."""

import shutil
import subprocess

from commands import ACT


def test_the_demo_records_serves_and_picks(tmp_path):
    try:
        command = [*ACT, "demo", "--policy", "--data-root", tmp_path / "data"]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=280, check=False)
    finally:
        shutil.rmtree(tmp_path / "data", ignore_errors=True)
    print(done.stdout)
    assert "the policy's pick: tomato in the basket" in done.stdout
    assert done.returncode == 0
