"""A remembered settings file is used for its own real rig, and for nothing else."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from act_lifecycle.environment.remembered import remembered_file
from act_lifecycle.errors import Refusal
from xr_rm_bringup.cli import main
from xr_rm_bringup.options import RigOptions, choose_settings
from xr_rm_bringup.rigs.table import find_rig


@pytest.fixture
def act(monkeypatch, capsys, ros_domain):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["act", *map(str, words)])
        return main(), "".join(capsys.readouterr())

    return run


@pytest.fixture
def config(act, tmp_path, monkeypatch):
    """A complete file for a real RM75, remembered by its relative name."""
    path = tmp_path / "番茄 100%s #1; [a]=b.yaml"
    text = find_rig("rm75").simulation.settings_file.read_text()
    path.write_text(text.replace("  right:\n", "  right:\n    address: 127.0.0.1\n"))
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        status, said = act("setup", "--config", path.name)
    assert status == 0, said
    return path


def test_the_real_rig_uses_it_from_any_folder_and_says_so(config):
    options, words = choose_settings(RigOptions(record_act=True))
    assert options == RigOptions(record_act=True, config=config)
    assert words == f"{config} (remembered in {remembered_file()})"


@pytest.mark.parametrize(
    "other", [{"use_sim": True}, {"use_mock": True}, {"rig": "cr5"}, {"config": Path("a.yaml")}, {"namespace": "b"}]
)
def test_no_other_rig_uses_it_or_misses_it(config, other):
    options = replace(RigOptions(), **other)
    assert choose_settings(options)[0] == options
    config.unlink()
    assert choose_settings(options)[0] == options


def test_a_file_for_another_kind_of_rig_is_not_remembered(act, config):
    before = remembered_file().read_text()
    assert act("setup", "--rig", "cr5", "--config", config)[0] == 2
    assert remembered_file().read_text() == before


def test_a_moved_file_gets_one_error_whose_remedy_works(act, config):
    moved = config.rename(config.with_name("moved.yaml"))
    with pytest.raises(Refusal, match=r"is no longer there; run `act setup --rig rm75 --config FILE`") as error:
        choose_settings(RigOptions())
    assert str(config) in str(error.value)
    assert f"in place of {config}" in act("setup", "--config", moved)[1]
    assert choose_settings(RigOptions())[0].config == moved


@pytest.mark.parametrize("content", [b"rm75 = /a.yaml", b"[settings]\nrm75", b"\xff", b"[settings]\nrm75 = a.yaml"])
def test_a_damaged_file_gets_one_line_and_does_not_stop_the_simulator(content):
    remembered_file().parent.mkdir(exist_ok=True)
    remembered_file().write_bytes(content)
    with pytest.raises(Refusal, match=r"^[^\n]*paths\.ini [^\n]*$"):
        choose_settings(RigOptions())
    assert choose_settings(RigOptions(use_sim=True))[0].config is None
