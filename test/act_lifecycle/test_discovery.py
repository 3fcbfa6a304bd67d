"""Who can find whom, between two hosts. Debian's Fast DDS stands in for Humble's: both are from before 2.12."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from commands import RUN, needs_run
from lan import CALLING_PROFILE, calling_profile, dds_shared_memory, open_settings, two_hosts

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
# How long a participant that must find nothing keeps looking, after the others have found each other.
SEARCH_S = 1.5

# Runs a program with the environment that a node on an installed ROS has.
AS_INSTALLED_RIG = """
import os, sys
from act_lifecycle import dds
dds.ros_build = lambda: "installed"
dds.use_loopback()
os.execv(sys.argv[1], sys.argv[1:])
"""
NODE = """
import contextlib, sys, time, rclpy
from act_lifecycle.process import Stop, ros_process
name, start = sys.argv[1:]
if start == "plain":
    rclpy.init()
with ros_process() if start == "ours" else contextlib.nullcontext(Stop()) as stop:
    node, found = rclpy.create_node(name), {name}
    print("ready")
    while rclpy.ok() and not stop.is_set():
        for other in set(node.get_node_names()) - found:
            found.add(other)
            print("found", other)
        time.sleep(0.05)
"""


@pytest.fixture(scope="module")
def old_dds(tmp_path_factory):
    if not Path("/usr/include/fastrtps").exists():
        pytest.skip("needs libfastrtps-dev")
    program = tmp_path_factory.mktemp("dds") / "old_fast_dds"
    source = ROOT / "test/support/old_fast_dds.cpp"
    subprocess.run(["g++", source, "-o", program, "-lfastrtps", "-lfastcdr", "-pthread"], check=True, timeout=200)
    return program


def start_old_rig(host, old_dds, name, **variables):
    return host.start(sys.executable, "-c", AS_INSTALLED_RIG, old_dds, name, **variables)


def start_node(host, name, start="ours", **variables):
    return host.start(sys.executable, "-c", NODE, name, start, **variables)


@pytest.mark.parametrize("connected", [True, False], ids=["lan", "no_network"])
def test_a_plain_terminal_talks_with_the_rig_whichever_starts_first(old_dds, connected):
    with two_hosts(connected) as (host, _):
        early = host.start(old_dds, "early")
        early.wait_for("ready")
        rig = start_old_rig(host, old_dds, "rig")
        rig.wait_for("heard early")
        late = host.start(old_dds, "late")
        for program, name in ((early, "rig"), (late, "rig"), (rig, "late")):
            program.wait_for(f"heard {name}")
        host.assert_closed(rig.process.pid)
        assert dds_shared_memory(late.process.pid)  # the check can see it


def test_another_host_reaches_the_terminal_and_never_the_rig(old_dds, tmp_path):
    with two_hosts() as (host, other):
        rigs = [start_old_rig(host, old_dds, f"rig{number}") for number in range(2)]
        rigs[0].wait_for("heard rig1")
        assert other.datagrams_received() == 0
        terminal = host.start(old_dds, "terminal")
        remote = other.start(old_dds, "remote", **calling_profile(tmp_path))
        for program, name in ((remote, "terminal"), (terminal, "remote"), (terminal, "rig0"), (terminal, "rig1")):
            program.wait_for(f"heard {name}")
        time.sleep(SEARCH_S)
        assert "rig" not in remote.output
        assert all("remote" not in rig.output for rig in rigs)

        # The rig still counts the killed terminal as a peer, and must not look for it on the LAN.
        for program in (terminal, remote):
            program.process.kill()
        time.sleep(SEARCH_S)  # the kernel reports that they left their multicast groups
        before = other.datagrams_received()
        time.sleep(SEARCH_S)
        assert other.datagrams_received() == before


@pytest.mark.parametrize("build", ["installed", pytest.param("pypi", marks=needs_run)])
def test_no_setting_opens_the_rig(old_dds, tmp_path, build):
    for name in ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"):  # read from the working folder
        (tmp_path / name).write_text(CALLING_PROFILE)
    with two_hosts() as (host, other):
        remote = other.start(old_dds, "remote", **calling_profile(tmp_path))
        rigs = [
            start_old_rig(host, old_dds, f"rig{number}", cwd=tmp_path, **settings)
            if build == "installed"
            else start_node(host, f"rig{number}", cwd=tmp_path, **settings)
            for number, settings in enumerate(open_settings(tmp_path))
        ]
        for rig in rigs[1:]:
            rig.wait_for("found rig0", timeout_s=60)
        time.sleep(SEARCH_S)
        for rig in rigs:
            host.assert_closed(rig.process.pid)
        assert remote.output == "ready\n"


@needs_run
@pytest.mark.parametrize("connected", [True, False], ids=["lan", "no_network"])
def test_the_pypi_builds_never_meet_an_installed_ros(old_dds, connected):
    with two_hosts(connected) as (host, _):
        ours = start_node(host, "ours")
        ours.wait_for("ready")
        installed = [host.start(old_dds, "terminal"), start_old_rig(host, old_dds, "rig")]
        installed[0].wait_for("heard rig")
        # A person's own script, which knows nothing of our profile.
        script = host.start(RUN, "python", "-c", NODE, "script", "plain", ACT_VENV=sys.prefix)
        script.wait_for("found ours")
        time.sleep(SEARCH_S)
        assert all("found /" not in program.output for program in installed)  # ROS names each participant "/"

        # With neither our profile nor ./run they do meet, so the check above can fail.
        unprotected = start_node(host, "unprotected", "plain")
        installed[0].wait_for("found /")
        assert dds_shared_memory(unprotected.process.pid)
