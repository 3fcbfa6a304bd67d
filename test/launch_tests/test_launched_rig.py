"""The real launch file under launch_pytest, commanded with the real `ros2 lifecycle`."""

import importlib
import logging
import subprocess
import sys
from pathlib import Path

import pytest

import scenarios
from isolation import wait_for

WHY = "needs a ROS install's launch and launch_pytest; test/integration/test_scenarios.py runs the same through act up"
launch_pytest = pytest.importorskip("launch_pytest", reason=WHY)
launch = pytest.importorskip("launch", reason=WHY)

LAUNCH_FILE = Path(__file__).parents[2] / "xr_rm_bringup/launch/arm_debug.launch.py"

# launch_pytest tries to widen these to the launch fixture's scope itself, which fails in pytest's importlib mode.
fixtures = importlib.import_module("launch_pytest.fixture")
event_loop = fixtures.get_event_loop_fixture(scope="module")
launch_service = fixtures.get_launch_service_fixture(scope="module")
launch_context = fixtures.get_launch_context_fixture(scope="module")


def ros2(*words):
    done = subprocess.run(["ros2", *words], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class LaunchedRig(scenarios.ScenarioRig):
    def __init__(self):
        super().__init__()
        self.printed = []
        self.exits = []

    @property
    def log(self):
        return "".join(self.printed)

    def set_state(self, name, transition):
        wait_for(lambda: f"/{name}" in ros2("lifecycle", "nodes").split(), f"the daemon to discover {name}")
        assert "Transitioning successful" in ros2("lifecycle", "set", f"/{name}", transition)


@pytest.fixture(scope="module")
def rig():
    with LaunchedRig() as rig, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_DOMAIN_ID", str(rig.domain_id))
        patch.setenv("ROS_LOG_DIR", str(rig.folder))
        patch.setenv("XDG_STATE_HOME", str(rig.folder))
        # The launch file sets this in our process. Left set, it would keep later rigs from starting their log relay.
        patch.setenv("_ACT_LOG_FILE", "")
        notices = logging.Handler()
        notices.emit = lambda record: rig.printed.append(record.getMessage() + "\n")
        launch.logging.get_logger("launch.user").addHandler(notices)
        # It inherits this domain and the loopback profile. Without it, discovery races a fixed wait.
        subprocess.run(["ros2", "daemon", "start"], stdout=subprocess.DEVNULL, timeout=60, check=True)
        yield rig
        ros2("daemon", "stop")
        launch.logging.get_logger("launch.user").removeHandler(notices)


@launch_pytest.fixture(scope="module")
def description(rig):
    def keep_output(event):
        rig.printed.append(event.text.decode(errors="replace"))

    def keep_exit(event, _context):
        rig.exits.append((event.process_name.rpartition("-")[0], event.returncode))

    arguments = {"use_sim": "true", "record_act": "true", "config": str(rig.config), "python": sys.executable}
    return launch.LaunchDescription(
        [
            launch.actions.RegisterEventHandler(launch.event_handlers.OnProcessIO(on_stderr=keep_output)),
            launch.actions.RegisterEventHandler(launch.event_handlers.OnProcessExit(on_exit=keep_exit)),
            launch.actions.IncludeLaunchDescription(
                launch.launch_description_sources.PythonLaunchDescriptionSource(str(LAUNCH_FILE)),
                launch_arguments=arguments.items(),
            ),
            launch_pytest.actions.ReadyToTest(),
        ]
    )


@pytest.mark.launch(fixture=description)
@pytest.mark.parametrize("scenario", scenarios.WHILE_RUNNING)
def test_scenario(rig, scenario, launch_context):
    scenario(rig.ready())
    assert not launch_context.is_shutdown


@pytest.mark.launch(fixture=description, shutdown=True)
def test_shutdown_is_clean_and_in_order(rig):
    names, statuses = zip(*rig.exits[-6:], strict=True)
    assert set(statuses) == {0}
    scenarios.the_processes_ended_in_order(names)
    scenarios.the_nodes_went_down_in_reverse(rig)
