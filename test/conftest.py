import os
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from act_lifecycle.dds import use_loopback
from isolation import claim_domain

# Set before anything imports a message or starts DDS; child processes inherit them.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ.pop("ACT_NAMESPACE", None)
use_loopback()
# The developer's remembered paths name a real rig, so no test may see them.
USER_CONFIG_HOME = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
SHARED_CONFIG_HOME = tempfile.TemporaryDirectory(prefix="act-test-config-")
os.environ["XDG_CONFIG_HOME"] = SHARED_CONFIG_HOME.name
# A run in the background ignores SIGINT, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


# These build environments of their own, so they run only when asked for, and then alone.
ON_REQUEST = {
    "installs": "the wheel, a git URL and colcon",
    "consumers": "our exports in the real trainers",
}
RIG_FOLDERS = ("integration", "launch_tests", *ON_REQUEST)


def pytest_addoption(parser):
    for folder, subject in ON_REQUEST.items():
        parser.addoption(f"--{folder}", action="store_true", help=f"run test/{folder} instead: {subject}")
    parser.addoption("--slow", action="store_true", help="run the tests marked slow instead")


def pytest_sessionstart(session):
    # A sourced ROS brings this plugin, which imports each test file itself. One file that skips would skip them all.
    session.config.pluginmanager.set_blocked("launch_testing")


@pytest.hookimpl(tryfirst=True)  # before -m looks at the marks
def pytest_collection_modifyitems(config, items):
    asked = {folder for folder in ON_REQUEST if config.getoption(f"--{folder}")}
    wanted, unwanted = [], []
    for item in items:
        folder = item.path.relative_to(config.rootpath / "test").parts[0]
        if asked:
            selected = folder in asked
        else:
            selected = folder not in ON_REQUEST and bool(item.get_closest_marker("slow")) == config.getoption("--slow")
        (wanted if selected else unwanted).append(item)
        if folder in RIG_FOLDERS:
            item.add_marker(pytest.mark.rig)
        if folder in ON_REQUEST:
            item.add_marker(pytest.mark.timeout(3600))  # the first run downloads
    config.hook.pytest_deselected(items=unwanted)
    items[:] = wanted


def pytest_configure(config):
    config.add_cleanup(SHARED_CONFIG_HOME.cleanup)
    if any(config.getoption(f"--{folder}") for folder in ON_REQUEST):
        for installer in ("pip", "uv"):  # these tests download, from the index that the developer chose
            Path(SHARED_CONFIG_HOME.name, installer).symlink_to(USER_CONFIG_HOME / installer)


@pytest.fixture(autouse=True)
def forget_remembered_paths():
    yield
    Path(SHARED_CONFIG_HOME.name, "act/paths.ini").unlink(missing_ok=True)


@pytest.fixture
def ros_domain(monkeypatch):
    """A DDS domain that no other test on this machine is using, also set as ROS_DOMAIN_ID."""
    with claim_domain() as domain_id:
        monkeypatch.setenv("ROS_DOMAIN_ID", str(domain_id))
        yield domain_id


@pytest.fixture
def peer(ros_domain):
    from ros_peer import RosPeer

    with RosPeer(ros_domain) as peer:
        yield peer
