import subprocess

import pytest

from act_lifecycle.errors import Refusal
from xr_rm_bringup.config import load_rig
from xr_rm_bringup.domain import claim_domain, claim_unused_domain
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.process_list import rig_processes


def listed(folder, **options):
    return {entry.name: entry.on_exit for entry in rig_processes(load_rig(RigOptions(**options), folder), folder)}


def test_recording_is_off_by_default(tmp_path):
    assert list(listed(tmp_path, use_sim=True)) == ["simulator", "udp_controller_receiver", "right_arm_teleop"]


def test_the_recorders_processes_are_respawned_and_teleop_never_is(tmp_path):
    rules = listed(tmp_path, use_sim=True, record_act=True)
    assert rules["container"] == rules["lifecycle_manager"] == "respawn"
    assert rules["right_arm_teleop"] == "stay_down"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--record --arm left", "recording needs the right arm alone"),
        ("--record --arm both --sim", "recording needs the right arm alone"),
        ("--record --mock", "the mock arm cannot be recorded"),
        ("--mock --sim", "cannot both be used"),
        ("--sim --udp-port 70000", "the UDP port option: input.port: got 70000"),
        ("--sim --config absent.yaml", "absent.yaml: cannot be read"),
        ("", "has no default"),
    ],
)
def test_an_illegal_rig_is_refused_in_one_line_before_anything_starts(ros_domain, arguments, message):
    refused = subprocess.run(["act", "up", *arguments.split()], capture_output=True, text=True, timeout=60)
    assert refused.returncode == 2
    [line] = refused.stderr.splitlines()
    assert message in line


def test_two_rigs_never_share_a_domain():
    first_id, first = claim_unused_domain()
    with first:
        second_id, second = claim_unused_domain()
        second.close()
        assert second_id != first_id
        with pytest.raises(Refusal, match=f"already running in ROS domain {first_id}"):
            claim_domain(first_id)
    claim_domain(first_id).close()
