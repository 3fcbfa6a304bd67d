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
