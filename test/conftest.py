import os

import pytest
from hypothesis import settings

from act_lifecycle.dds import use_loopback
from isolation import claim_domain

# Set before anything imports a message or starts DDS; child processes inherit them.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ.pop("FASTDDS_DEFAULT_PROFILES_FILE", None)
os.environ.pop("FASTRTPS_DEFAULT_PROFILES_FILE", None)
use_loopback()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--consumers", action="store_true", help="run test/consumers instead: our exports in the real trainers"
    )


def pytest_collection_modifyitems(config, items):
    """The consumers need gigabytes of their own, so they run only when asked for, and then alone."""
    folder, wanted = config.rootpath / "test" / "consumers", config.getoption("--consumers")
    config.hook.pytest_deselected(items=[item for item in items if item.path.is_relative_to(folder) != wanted])
    items[:] = [item for item in items if item.path.is_relative_to(folder) == wanted]
    if wanted:
        for item in items:
            item.add_marker(pytest.mark.timeout(3600))  # the first run installs them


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
