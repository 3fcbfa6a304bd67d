"""A run's reason shows that its command closed it, as for a key, and that teleop did not have to time it out."""

import pytest

from isolation import wait_for
from sim_rig import SimRig
from stopped_runs import record_reach, stopped_policy, stopped_replay
from terminal import STOPS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rig():
    with SimRig() as rig:
        rig.act_up("--sim").attach()
        rig.reach = record_reach(rig)
        yield rig


@pytest.mark.parametrize("name", ["Ctrl+S", "closing", "closing under nohup"])
def test_a_replay_stops_and_is_still_evaluated(rig, tmp_path, name):
    with stopped_replay(rig, rig.reach, tmp_path, name) as (terminal, end, _):
        assert (end.run_end, terminal.status()) == (STOPS[name][-1], 1)
    assert (tmp_path / "evaluations/evaluation_0.hdf5").is_file()


@pytest.mark.parametrize("name", ["Ctrl+S under nohup", "closing with a stalled pipe", "the pipe's reader ends"])
def test_a_policy_stops_and_its_rollout_is_closed_and_logged(rig, tmp_path, name):
    rig.wait_until_idle()
    rig.status.skip_unread()
    with stopped_policy(rig, tmp_path, name, "--record", "--trials=2") as (_, end, _):
        assert end.run_end == STOPS[name][-1]
        rig.status.wait_for("SAVED", "REJECTED")  # it may be too short to keep
        wait_for((tmp_path / "evaluations/evaluation_0.csv").is_file, "the timing log")


@pytest.mark.parametrize("name", ["Ctrl+S", "closing with no SIGHUP"])
def test_the_move_to_the_start_stops_and_no_policy_follows(rig, tmp_path, name):
    with stopped_policy(rig, tmp_path, name, on_the_way=True) as (terminal, end, _):
        assert (end.run_end, terminal.status()) == (STOPS[name][-1], 2)
