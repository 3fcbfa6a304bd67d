"""The saved transform, on its way to tf2_ros. A script stands in for the publisher, which PyPI does not have."""

import sys
import time

import pytest

from act_lifecycle.errors import Refusal
from act_tools.calibration.transform import Transform, write_transform
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.processes.launcher import Launcher
from xr_rm_bringup.processes.process_list import rig_processes


@pytest.fixture
def listed(tmp_path):
    transform = Transform(
        frame_id="base_link", child_frame_id="eye", translation_m=(-0.75, 1e-6, 0.5), quaternion_xyzw=(0, 0.6, 0, 0.8)
    )
    write_transform(tmp_path / "transform.yaml", transform, {"grade": "excellent"})
    (tmp_path / "rig.yaml").write_text(f"transform: {tmp_path}/transform.yaml")
    return lambda: rig_processes(load_rig(RigOptions(use_mock=True, config=tmp_path / "rig.yaml"), tmp_path), tmp_path)


def run_publisher(process, capfd):
    """The launcher's verdict and all that was said, once it has seen the process end."""
    said, deadline_s = [], time.monotonic() + 20

    def ended():
        said.extend(capfd.readouterr())
        return "goes on without it" in "".join(said) or time.monotonic() > deadline_s

    return Launcher([process]).run(ended), "".join(said)


def test_the_publisher_gets_the_saved_transform_and_its_exit_stops_nothing(listed, tmp_path, monkeypatch, capfd):
    publisher = tmp_path / "lib/tf2_ros/static_transform_publisher"
    publisher.parent.mkdir(parents=True)
    publisher.write_text(f"#!{sys.executable}\nimport sys\nsys.exit(' '.join(sys.argv[1:]))")
    publisher.chmod(0o755)
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/other:{tmp_path}")
    healthy, said = run_publisher(listed()[-1], capfd)
    assert healthy and "goes on without it" in said
    assert (
        "--frame-id base_link --child-frame-id eye --x -0.7500000 --y 0.0000010 --z 0.5000000 "
        "--qx 0.0000000 --qy 0.6000000 --qz 0.0000000 --qw 0.8000000\n"
    ) in said


def test_the_rig_goes_on_without_tf2_ros(listed, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    healthy, said = run_publisher(listed()[-1], capfd)
    assert healthy and "tf2_ros is not installed" in said


def test_a_damaged_transform_is_refused_before_anything_starts(listed, tmp_path):
    file = tmp_path / "transform.yaml"
    file.write_text(file.read_text().replace("0.8", "8"))
    with pytest.raises(Refusal, match=r"transform\.yaml: quaternion_xyzw: has length 8"):
        listed()
