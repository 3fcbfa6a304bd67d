import shutil
import subprocess

import pytest

from commands import ACT
from isolation import claim_domain


@pytest.fixture(scope="session")
def demo_episodes(tmp_path_factory):
    """The files of two picks that `act demo` has just recorded."""
    root = tmp_path_factory.mktemp("demo")
    with claim_domain() as domain_id, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_DOMAIN_ID", str(domain_id))
        subprocess.run([*ACT, "demo", "--data-root", root, "--episodes", "2"], check=True, timeout=300)
    episodes = sorted(root.glob("*/episode_*.hdf5"))
    assert len(episodes) == 2
    yield episodes
    shutil.rmtree(root)
