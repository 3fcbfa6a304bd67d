import json
import subprocess

import pytest
import yaml

from act_lifecycle.errors import Refusal
from commands import ACT
from teleop_bench import RIG
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.processes.domain import claim_domain, claim_unused_domain
from xr_rm_bringup.processes.process_list import rig_processes


def listed(folder, **options):
    return {entry.name: entry.on_exit for entry in rig_processes(load_rig(RigOptions(**options), folder), folder)}


@pytest.mark.parametrize("arm", ["left", "right", "both"])
@pytest.mark.parametrize("kind", ["use_sim", "use_mock"])
def test_every_arm_starts_in_the_simulator_and_as_a_mock(tmp_path, arm, kind):
    teleops = [name for name in listed(tmp_path, arm=arm, **{kind: True}) if name.endswith("_teleop")]
    assert teleops == [f"{side}_arm_teleop" for side in ("left", "right") if arm in (side, "both")]


def test_recording_is_off_by_default(tmp_path):
    names = list(listed(tmp_path, use_sim=True))
    assert names == ["simulator", "udp_controller_receiver", "right_arm_teleop", "visualization"]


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
        ("--sim --data-root \udcca\udcfd", "is not UTF-8"),
        ("", "has no default"),
    ],
)
def test_an_illegal_rig_is_refused_in_one_line_before_anything_starts(ros_domain, arguments, message):
    refused = subprocess.run([*ACT, "up", *arguments.split()], capture_output=True, text=True, timeout=60)
    assert refused.returncode == 2
    [line] = refused.stderr.splitlines()
    assert message in line


BRIDGE = "xrobotoolkit_to_udp_bridge"


def rig_file(folder, **sections):
    arm = RIG | {"driver": "realman", "address": "127.0.0.1"}
    (folder / "rig.yaml").write_text(yaml.safe_dump(json.loads(json.dumps({"arms": {"right": arm}, **sections}))))
    return folder / "rig.yaml"


@pytest.mark.parametrize("kind", [{}, {"use_sim": True}, {"use_mock": True}])
@pytest.mark.parametrize("enabled", [None, True, False])
def test_the_bridge_starts_on_a_real_rig_or_as_told_and_is_respawned(tmp_path, kind, enabled):
    rules = listed(tmp_path, config=rig_file(tmp_path, bridge={"enabled": enabled}), **kind)
    assert rules.get(BRIDGE) == ("respawn" if enabled or (enabled is None and not kind) else None)


@pytest.mark.parametrize(("listens", "sends"), [("127.0.0.2", "127.0.0.2"), ("0.0.0.0", "127.0.0.1")])
def test_the_bridge_sends_to_the_receiver(tmp_path, listens, sends):
    bridge = load_rig(RigOptions(config=rig_file(tmp_path, input={"host": listens}), udp_port=15123), tmp_path).bridge
    assert (bridge.host, bridge.port) == (sends, 15123)


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"port": 15001}, "rig.yaml: bridge.port: .* set input.port"),
        ({"enable": True}, "rig.yaml: bridge.enable: unknown key; did you mean enabled"),
        ({"grip": {"press": 0.3}}, "rig.yaml: bridge.grip: .* set release lower than press"),
    ],
)
def test_a_mistake_in_the_bridges_section_is_named(tmp_path, section, message):
    with pytest.raises(Refusal, match=message):
        listed(tmp_path, config=rig_file(tmp_path, bridge=section))


def test_two_rigs_never_share_a_domain():
    first_id, first = claim_unused_domain()
    with first:
        second_id, second = claim_unused_domain()
        second.close()
        assert second_id != first_id
        with pytest.raises(Refusal, match=f"already running in ROS domain {first_id}"):
            claim_domain(first_id)
    claim_domain(first_id).close()
