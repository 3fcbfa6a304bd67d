"""A new arm needs one folder and one line in the rig table. It is then driven, recorded, checked and exported."""

import json
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest

import xr_rm_bringup
from commands import ACT, ACT_DATA
from sim_rig import SimRig
from xr_rm_sim.operator.hands import Hands
from xr_rm_sim.realism import IDEAL

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[1] / "examples/six_axis"
TABLE_LINE = '    "six_axis": "xr_rm_bringup.rigs.six_axis.description:RIG",\n'
# An editable install finds its modules before PYTHONPATH is searched. This makes each process load the copy.
PREFER_THE_COPY = """
import sys
from importlib.machinery import PathFinder

class CopyFinder:
    def find_spec(self, name, path, target=None):
        return PathFinder.find_spec(name, path) if name.startswith("xr_rm_bringup") else None

sys.meta_path.insert(0, CopyFinder())
"""


@pytest.fixture(autouse=True)
def package_with_the_new_rig(tmp_path, monkeypatch):
    source = Path(xr_rm_bringup.__file__).parent
    rigs = shutil.copytree(source, tmp_path / "xr_rm_bringup", ignore=shutil.ignore_patterns("__pycache__")) / "rigs"
    shutil.copytree(EXAMPLE, rigs / "six_axis")
    table = rigs / "table.py"
    table.write_text(table.read_text().replace("RIGS = {\n", f"RIGS = {{\n{TABLE_LINE}"))
    (tmp_path / "sitecustomize.py").write_text(PREFER_THE_COPY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")


def run(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_arm_is_driven_recorded_checked_and_exported(tmp_path):
    with SimRig("six_axis", camera_names=("cam_front",)) as rig:
        rig.act_up()
        with Hands(rig.udp_port, realism=IDEAL) as rig.operator:  # the joint's travel is compared exactly
            rig.wait_until_idle(60)
            rig.wait_until_heard()
            with rig.samples() as samples:
                path = rig.record_episode()
        assert rig.interrupt() == 0
        assert all(sample.simulated for sample in samples)
        with h5py.File(path) as episode:
            assert episode.attrs["sim"]
            state = episode["observations/qpos"][:]
            assert list(episode["observations/images"]) == ["cam_front"]
        assert state.shape[1] == 7
        # The hand moved 4 cm to the left and back without turning, so joint 1 turned to follow the wrist's centre.
        wrist_radius_m = 0.35 * np.sin(np.radians(20)) + 0.3 * np.sin(np.radians(20 + 80))
        assert np.ptp(state[:, 0]) == pytest.approx(np.arctan2(0.04, wrist_radius_m), rel=0.05)

        assert "1 passed" in run(*ACT_DATA, "check", "--deep", path)
        run(*ACT_DATA, "export", rig.task_folder, "--out", tmp_path / "export")

    info = json.loads((tmp_path / "export/meta/info.json").read_text())
    assert info["robot_type"] == "six_axis"
    assert info["features"]["observation.state"]["shape"] == info["features"]["action"]["shape"] == [7]
    assert info["features"]["observation.images.cam_front"]["shape"] == [240, 320, 3]
    [table] = (tmp_path / "export/data").rglob("*.parquet")
    rows = pq.read_table(table)
    # Late control cycles stretch an episode, and export then repeats or skips a sample to keep its rate.
    samples = rows["source_frame"].to_numpy()
    assert (samples[0], samples[-1]) == (0, len(state) - 1) and set(np.diff(samples)) <= {0, 1, 2}
    np.testing.assert_array_equal(rows["observation.state"].to_pylist(), state[samples])


def test_the_doctor_checks_the_rig_and_what_it_lacks_is_refused(tmp_path, ros_domain):
    with SimRig("six_axis", camera_names=("cam_front",)) as rig:
        printed = run(*ACT, "doctor", "--rig", "six_axis", "--config", rig.config, "--seconds", "1.5", status=1)
    verdicts = {line[6:22].strip(): line[:4].strip() for line in printed.splitlines()}
    assert [verdicts[check] for check in ("config", "imports", "home", "cam_front")] == ["ok"] * 4, printed
    assert (verdicts["arm"], verdicts["controllers"]) == ("skip", "FAIL")  # a mock arm, and nothing sends packets
    assert "no model of the six_axis rig" in run(*ACT, "up", "--rig", "six_axis", "--sim", status=2)
    assert "has one arm" in run(*ACT, "up", "--rig", "six_axis", "--arm", "left", status=2)
