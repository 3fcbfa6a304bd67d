import dataclasses
from pathlib import Path

import pytest

from act_lifecycle.errors import Refusal
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions

CLEAN = """\
arms:
  right:
    address: 127.0.0.1
    variant: B
    mounting_rpy_deg: [0.0, 0.0, 0.0]
    tool_length_m: 0.16
    workspace:
      min_m: [0.2, -0.3, 0.1]
      max_m: [0.6, 0.3, 0.6]
    limits:
      joint_speed_deg_s: 30.0
    gripper:
      model: dh_ag95
      baud_rate: 9600
cameras:
  cam_high:
    serial: "012345670123"
    fps: 30
recorder:
  data_root: HOME/picks
  task_name: "2027.10"
""".replace("HOME", str(Path.home()))


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        path = tmp_path / "rig.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_rig(RigOptions(config=path, **options), tmp_path)

    return load


def test_the_users_file_is_laid_over_the_packaged_ones(load):
    rig = load(CLEAN)
    assert (rig.cameras["cam_high"].serial, rig.cameras["cam_high"].model) == ("012345670123", "D455")
    assert rig.arms["right"].gripper.open_on_start
    assert rig.recorder.task_folder == Path.home() / "picks" / "2027.10"
    assert load(CLEAN, data_root=Path("/data"), udp_port=15001).recorder.data_root == Path("/data")


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("30.0", "30").replace("0.0,", "0,"),
        CLEAN.replace("fps: 30", "fps: 30.0"),
        CLEAN.replace("0.16", "16e-2"),
        CLEAN.replace('"', ""),
        CLEAN.replace(str(Path.home()), "~"),
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        "# 右臂番茄采摘\n" + CLEAN.replace("variant: B", "variant: B  # 标准版：无力传感器"),
        CLEAN + "input:\n  # port: 15001\n",
    ],
)
def test_a_file_as_people_type_it_gives_the_clean_files_result(load, typed):
    assert load(typed) == load(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("fps:", "fsp:"), "cameras.cam_high.fsp: unknown key; did you mean fps?"),
        (CLEAN.replace("recorder:", "recoder:"), "recoder: unknown key; did you mean recorder?"),
        (CLEAN.replace("cam_high", "cam_low"), "cameras.cam_low: unknown key; "),
        (
            CLEAN.replace("arms:", "arms:\n  left:\n    adress: 1"),
            "arms.left.adress: unknown key; did you mean address?",
        ),
        (CLEAN.replace("30.0", "500"), "limits.joint_speed_deg_s: got 500; it should be less than or equal to 170"),
        (CLEAN.replace("30.0", "nan"), "limits.joint_speed_deg_s: got 'nan'; it should be a finite number"),
        (CLEAN.replace("0.16", "0,16"), "arms.right.tool_length_m: got '0,16'; it should be a valid number"),
        (CLEAN.replace("[0.6,", "[0.1,"), "arms.right.workspace: x runs from 0.2 to 0.1 m; put max_m"),
        (CLEAN.replace("012345670123", "412622272532"), "both have serial 412622272532; give each its own"),
        (CLEAN.replace("    variant: B\n", ""), "arms.right.variant: is not set and has no default; add it"),
        (CLEAN.replace("    address: 127.0.0.1\n", ""), "arms.right: address is not set"),
        (CLEAN + "recorder:\n  stride: 3\n", "line 22: recorder is also set on line 19; keep one"),
        (CLEAN.replace("    fps", "\tfps"), "line 18: holds a tab; use spaces"),
        (CLEAN.replace("variant: B", "variant：B"), "line 4: holds a full-width colon"),
        (CLEAN.replace("address: ", "address:\xa0"), "line 3: holds a no-break space"),
        (CLEAN.replace("    variant", "     variant"), "check the indentation, brackets and `: `"),
        (("# 右臂\n" + CLEAN).encode("gbk"), "save it as UTF-8"),
        (CLEAN + "  cameras: [top]\n", "recorder.cameras: the rig has no top; use cam_high, cam_right_wrist"),
        ("just words", "holds no sections"),
        ("a: &a [*a]", "nested without end"),
        ("#" * 300_000, "larger than the limit of 256 KiB"),
    ],
    ids=lambda value: value[-30:] if len(value) < 90 else "",
)
def test_a_mistake_gives_one_line_naming_the_file_the_key_and_the_fix(load, tmp_path, text, message):
    with pytest.raises(Refusal) as refusal:
        load(text)
    assert str(refusal.value).startswith(f"{tmp_path / 'rig.yaml'}: ")
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_nothing_is_guessed_about_a_real_rig(tmp_path):
    with pytest.raises(Refusal, match=r"peripherals_rm75\.yaml: arms\.right\..* has no default.*--config"):
        load_rig(RigOptions(), tmp_path)


def test_a_real_rigs_file_cannot_make_a_simulated_or_mock_rig_reach_the_real_arm(load):
    real = CLEAN.replace("127.0.0.1", "192.0.2.18\n    driver: realman")
    assert load(real, use_sim=True).arms["right"].address == "127.0.0.1"
    assert load(real, use_mock=True).arms["right"].driver == "mock"


def test_every_camera_of_the_rig_is_recorded_unless_the_file_chooses(load):
    assert load(CLEAN).recorder.cameras == ("cam_high", "cam_right_wrist")
    assert load(CLEAN + "  cameras: [cam_high]\n").recorder.cameras == ("cam_high",)


def test_two_arms_cannot_share_a_controller(load):
    both = CLEAN.replace("  right:", "  right: &arm").replace("cameras:", "  left:\n    <<: *arm\ncameras:")
    with pytest.raises(Refusal, match=r"left and right both have address 127\.0\.0\.1:8080"):
        load(both, arm="both")


def test_the_packaged_recording_file_shows_the_real_defaults(load):
    recorder = load(CLEAN).recorder
    assert dataclasses.asdict(recorder.limits) == dataclasses.asdict(type(recorder)().limits)
