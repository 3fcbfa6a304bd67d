"""An arm and cameras that no table lists are recorded, checked, reported, exported and loaded."""

import json
import lzma
from pathlib import Path

import h5py
import numpy as np
import pytest

from act_dataset.cli.main import main as act_data
from act_dataset.finding import DataError
from act_dataset.quality.check import check_file
from act_dataset.reader import open_episode
from act_dataset.robots import CR5, RM75
from act_dataset.training.act import ActDataset
from act_lifecycle.settings import BadSetting, validate
from act_recorder_lifecycle.episode.preflight import find_feeds
from act_recorder_lifecycle.settings import RecorderSettings
from recorder_rig import Camera, Rig, shade
from recorder_rig_cr5 import Cr5Rig

FORMAT_1 = Path(__file__).parents[2] / "act_dataset" / "format_1"
SIZE = (48, 64)
SIX_JOINTS = ["pan", "lift", "elbow", "wrist_1", "wrist_2", "wrist_3"]


class OtherRig(Rig):
    def __init__(self, data_root, joints, cameras, arm="right_plain_arm", **held):
        super().__init__(data_root)
        self.cameras = {name: Camera(f"S{n}", 3_000_000 + n * 2_000_000, size=SIZE) for n, name in enumerate(cameras)}
        for number, camera in enumerate(self.cameras.values()):
            camera.number += 40 * number
        limits = {"joint_lower_limits": [-3.0] * len(joints), "joint_upper_limits": [3.0] * len(joints)}
        self.teleop.held |= {"arm": arm, "joint_names": joints, **limits, **held}

    def _next_sample(self, fields):
        sample = super()._next_sample(fields)
        for name in ("q_actual", "q_target", "q_qp_raw"):
            setattr(sample, name, getattr(sample, name)[: len(sample.joint_names)])
        return sample


def record(rig):
    try:
        result = rig.activate().record()
    finally:
        rig.close()
    assert result.startswith("SAVED"), result
    return rig.folder / "episode_0.hdf5"


@pytest.mark.parametrize(
    ("joints", "cameras"),
    [(SIX_JOINTS, ["cam_high", "cam_right_wrist", "cam_side"]), (SIX_JOINTS[:3], ["front"])],
    ids=["six joints, three cameras", "three joints, one camera"],
)
def test_an_unknown_arm_is_recorded_checked_reported_exported_and_loaded(tmp_path, capsys, joints, cameras):
    path = record(OtherRig(tmp_path, joints, cameras))
    with open_episode(path) as episode:
        robot, count = episode.robot, episode.count
        assert (robot.name, robot.state_names, episode.cameras) == ("plain_arm", (*joints, "gripper"), tuple(cameras))
        assert (episode.state.shape, episode.attributes["format_version"]) == ((count, len(joints) + 1), 2)
        assert robot.cameras[cameras[0]] == "base_0_rgb"
        last = cameras[-1]
        assert episode.image(last, 5)[0, 0, 0] == shade(int(episode[f"debug/cameras/{last}_frame_number"][5]))

    assert act_data(["check", str(path.parent), "--json"]) == 0
    assert '"robot": "plain_arm"' in capsys.readouterr().out

    assert act_data(["report", str(path.parent), "--out", str(tmp_path / "report.html")]) == 0
    page = (tmp_path / "report.html").read_text()
    assert all(text in page for text in ("PLAIN_ARM", f"{joints[-1]} (rad)", f"{last} age (ms)"))

    assert act_data(["export", str(path.parent), "--out", str(tmp_path / "export"), "--format", "v2.1"]) == 0
    info = json.loads((tmp_path / "export/meta/info.json").read_text())
    assert (info["robot_type"], info["features"]["action"]["names"]) == ("plain_arm", [*joints, "gripper"])
    assert len(list((tmp_path / "export/videos").rglob("*.mp4"))) == len(cameras)

    images, state, *_ = ActDataset(path.parent)[0]
    assert (images.shape, state.shape) == ((len(cameras), 3, *SIZE), (len(joints) + 1,))


@pytest.mark.parametrize(("make_rig", "robot"), [(Rig, RM75), (Cr5Rig, CR5)])
def test_a_default_rig_still_writes_format_1(tmp_path, make_rig, robot):
    path, old_path = record(make_rig(tmp_path)), tmp_path / "old.hdf5"
    old_path.write_bytes(lzma.decompress((FORMAT_1 / f"{robot.name}.hdf5.xz").read_bytes()))
    with open_episode(path) as new, open_episode(old_path) as old:
        assert (new.robot, old.robot, new.attributes["format_version"]) == (robot, robot, 1)
        assert "robot_info" in new.attributes and "robot_info" not in old.attributes
        # The modelled cameras report neither a lens nor an exposure.
        unreported = ("_intrinsics", "_distortion", "_exposure_us", "_white_balance_k")
        assert {name for name in old.attributes if not name.endswith(unreported)} <= set(new.attributes)
        assert new.layout.columns == old.layout.columns


def test_a_fourth_camera_is_recorded_and_judged_although_it_has_no_role(tmp_path):
    cameras = ["cam_high", "cam_right_wrist", "cam_side", "cam_under"]
    path = record(OtherRig(tmp_path, SIX_JOINTS, cameras))
    with open_episode(path) as episode:
        assert (episode.cameras, episode.robot.other_cameras) == (tuple(cameras), ("cam_under",))
    with h5py.File(path, "r+") as file:
        file["debug/timestamps/cam_under_host_monotonic_ns"][9] -= 90_000_000
    assert {"camera_frame_stale", "camera_skew"} <= {finding.reason for finding in check_file(path).findings}


def test_a_joint_arm_whose_gripper_measures_may_be_partly_open(tmp_path):
    path = record(OtherRig(tmp_path, SIX_JOINTS, ["front"], measures_gripper=True, gripper_state=0.98))
    with open_episode(path) as episode:
        assert not episode.robot.binary_gripper
        np.testing.assert_allclose(episode.state[:, -1], 0.98)
    assert check_file(path).findings == ()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cameras": {"../front": "base_0_rgb"}}, "only letters, digits and _"),
        ({"cameras": {}}, "need different roles"),
        ({"units": ["deg"] * 6 + [""]}, "units is"),
        ({"gripper": "suction"}, "gripper is 'suction'"),
        ({"state_names": ["pan", "gripper"], "units": ["rad", ""]}, "/observations/qpos is float32"),
    ],
)
def test_a_damaged_description_fails_the_check(tmp_path, change, message):
    path = record(OtherRig(tmp_path, SIX_JOINTS, ["front"]))
    with h5py.File(path, "r+") as file:
        file.attrs["robot_info"] = json.dumps(json.loads(file.attrs["robot_info"]) | change)
    (finding,) = check_file(path).findings
    assert finding.reason == "bad_layout" and message in finding.detail


@pytest.mark.parametrize(
    ("cameras", "held", "message"),
    [(["front", "side"], {"takes_poses": True}, "one camera"), (["side", "cam_side"], {}, "share a name")],
)
def test_cameras_that_the_layout_cannot_hold_are_refused_before_recording(tmp_path, cameras, held, message):
    with pytest.raises(DataError, match=message):
        OtherRig(tmp_path, SIX_JOINTS, cameras, **held).activate()


def test_the_settings_choose_the_cameras():
    shared = {name: Camera(name, 0).feed for name in ("cam_high", "cam_right_wrist", "top", "side")}
    assert list(find_feeds(shared, RecorderSettings())) == ["cam_high", "cam_right_wrist"]
    assert list(find_feeds(shared, RecorderSettings(cameras=["side", "top"]))) == ["side", "top"]
    by_hand = RecorderSettings(robot="cr5")
    assert (list(find_feeds(shared, by_hand)), by_hand.sample_topic) == (["top"], "/xr_rm/right_cr5/act_control_sample")
    with pytest.raises(BadSetting, match="side is listed 2 times"):
        validate(RecorderSettings, {"cameras": ["side", "side"]})
