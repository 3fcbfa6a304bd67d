"""A second rig starts only if it shares nothing with the first. These take the claims, and start no process."""

import json
import socket

import pytest
import yaml

from act_lifecycle.errors import Refusal
from isolation import free_port
from teleop_bench import RIG
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.processes.domain import claim_domain
from xr_rm_bringup.processes.process_list import rig_processes


def own_settings(folder):
    """A real rig's, with nothing that another has."""
    ports = {"port": free_port(socket.SOCK_STREAM), "feedback_port": free_port()}
    return {
        "arms": {"right": json.loads(json.dumps(RIG)) | {"driver": "realman", "address": "127.0.0.1", **ports}},
        "input": {"port": free_port()},
        "bridge": {"service_port": free_port(socket.SOCK_STREAM)},
        "monitor": {"port": free_port(socket.SOCK_STREAM)},
        "recorder": {"data_root": str(folder)},
    }


def claim(folder, domain_id, namespace, settings):
    folder.mkdir(exist_ok=True)
    (folder / "rig.yaml").write_text(yaml.safe_dump(settings))
    options = RigOptions(config=folder / "rig.yaml", record_act=True, monitor=True, namespace=namespace)
    processes = rig_processes(load_rig(options, folder), folder)
    return claim_domain(str(domain_id), namespace=namespace, processes=processes)


def section(settings, path):
    for key in path:
        settings = settings[key]
    return settings


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("input.port", "already uses UDP port .* input.port"),
        ("arms.right.port", "already drives the arm at 127.0.0.1.* arms.right.address"),
        ("arms.right.feedback_port", "already uses UDP port .* arms.right.feedback_port"),
        ("bridge.service_port", "already reads the headset .* bridge.enabled"),
        ("monitor.port", "monitor uses port .* monitor.port"),
        ("recorder.data_root", "already records into .* recorder.task_name"),
    ],
)
def test_a_shared_thing_is_refused_with_its_setting(tmp_path, ros_domain, key, message):
    first, second = own_settings(tmp_path / "a"), own_settings(tmp_path / "b")
    *path, name = key.split(".")
    with claim(tmp_path / "a", ros_domain, "/rig_a", first):
        claim(tmp_path / "b", ros_domain, "/rig_b", second).close()
        section(second, path)[name] = section(first, path)[name]
        with pytest.raises(Refusal, match=message):
            claim(tmp_path / "b", ros_domain, "/rig_b", second)
    claim(tmp_path / "b", ros_domain, "/rig_b", second).close()


@pytest.mark.parametrize(
    "topics",
    [{"command_topic": "/rig_a/recorder/command"}, {"sample_topic": "/rig_a/xr_rm/right_rm75/act_control_sample"}],
)
def test_a_setting_cannot_name_a_topic_of_another_rig(tmp_path, ros_domain, topics):
    plain = own_settings(tmp_path / "b")
    plain["recorder"] |= topics
    with (
        claim(tmp_path / "a", ros_domain, "/rig_a", own_settings(tmp_path / "a")),
        pytest.raises(Refusal, match="already uses the topic /rig_a/"),
    ):
        claim(tmp_path / "b", ros_domain, "", plain)
