"""Users' programs import the Python paths that the manual names, so those paths must keep working."""

import pkgutil
import re
import subprocess
from pathlib import Path

import pytest

from commands import ACT_DATA

ROOT = Path(__file__).parents[2]
PACKAGES = "|".join(path.parent.name for path in ROOT.glob("*/setup.cfg"))
# The first release's manual named these. They stay, whatever today's manual says.
RELEASED = {
    "act_dataset.observation.build_observation",
    "act_dataset.reader.open_episode",
    "act_dataset.training.act.split",
    "act_dataset.training.openpi",
    "act_policy_lifecycle.serve_cli",
    "xr_rm_bringup.cli",
    "xr_rm_sim.client.SimClient",
    "xr_rm_sim.cr5_controller.Cr5Controller",
    "xr_rm_sim.operator.ScriptedOperator",
    "xr_rm_sim.rm75_controller.Rm75Controller",
    "xr_rm_teleop.sample_udp_sender",
}


def paths_in(text):
    paths = set(re.findall(rf"(?<![\w/])(?:{PACKAGES})(?:\.\w+)+", text))
    for module, names in re.findall(rf"from ((?:{PACKAGES})[\w.]*) import (\w+(?:, \w+)*)", text):
        paths |= {f"{module}.{name}" for name in names.split(", ")}
    return paths


def manual_paths():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    return paths_in("\n".join(page.read_text(encoding="utf-8") for page in pages))


def test_dotted_names_and_import_lines_are_found():
    text = "`xr_rm_sim.client`, xr_rm_sim/xr_rm_sim.txt and\nfrom act_dataset.reader import one, two"
    assert paths_in(text) == {"xr_rm_sim.client", *(f"act_dataset.reader{name}" for name in ("", ".one", ".two"))}


@pytest.mark.parametrize("path", sorted(RELEASED | manual_paths()))
def test_a_path_in_the_manual_can_be_imported(path):
    try:
        assert pkgutil.resolve_name(path) is not None
    except AttributeError:
        # resolve_name hides why a module failed. One that needs a training framework is absent only for that reason.
        with pytest.raises(ModuleNotFoundError, match=r"'(lerobot|openpi|torch|tyro)\b"):
            __import__(path)


def test_the_dataset_command_runs_as_a_module(tmp_path):
    command = [*ACT_DATA, "evaluation", tmp_path / "absent.hdf5"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert result.stderr.startswith("act-data: ") and "no such file" in result.stderr
