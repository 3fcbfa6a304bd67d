"""`act calibrate`, on the simulator's own pictures of the board."""

import io
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import yaml
from act_lifecycle_msgs.msg import ActControlSample
from PIL import Image, PdfParser
from sensor_msgs import msg

pytest.importorskip("cv2", reason="needs OpenCV, which only calibration requires")

import cv2

from act_camera_lifecycle.driver import CameraInfo, Intrinsics
from act_camera_lifecycle.topics import describe
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces import qos
from act_tools.calibration.board import Board, Corners
from act_tools.calibration.choices import MOUNTINGS
from act_tools.calibration.folder import add_view, image_names
from act_tools.calibration.hand_eye import fit_hand_eye
from act_tools.calibration.intrinsics import fit_lens
from act_tools.calibration.lens import Lens, read_lens, rigid, write_lens
from act_tools.calibration.poses_file import HEADER, pose_line, read_poses
from act_tools.calibration.quality import grade
from act_tools.calibration.transform import read_transform
from board_scene import SIZE, apart, render_folder
from commands import ACT
from isolation import wait_for
from xr_rm_bringup.cli import main
from xr_rm_teleop.control.geometry import from_quaternion, from_rotation_vector, from_rpy_deg, to_quaternion

FIXED = ("--mounting", "eye-to-hand")
LENS = Lens(SIZE, np.array([[540.0, 0, 325], [0, 545, 235], [0, 0, 1]]), np.array([0.1, -0.2, 0.001, 0.002, 0]))
CAMERA_IN_TOOL = rigid(from_rpy_deg(10, -20, 90), [0.06, -0.03, 0.04])


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    root = tmp_path_factory.mktemp("rendered")
    return {mounting: (root / mounting, *render_folder(root / mounting, mounting)) for mounting in MOUNTINGS}


@pytest.fixture
def folder(rendered, tmp_path):
    return shutil.copytree(rendered["eye-to-hand"][0], tmp_path / "views")


@pytest.fixture
def calibrate(monkeypatch, capsys):
    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["act", "calibrate", *map(str, arguments)])
        ended, said = main(), capsys.readouterr()
        assert ended == status, said
        assert said.err.count("\n") == bool(status)
        return said.err or said.out

    return run


def assert_recovered(path, truth):
    saved = read_transform(path)
    error_mm, error_deg = apart(rigid(from_quaternion(saved.quaternion_xyzw), saved.translation_m), truth)
    assert error_mm < 2 and error_deg < 0.2


def poses_of(folder):
    return read_poses(folder / "poses.csv", image_names(folder))


def write_poses(folder, poses):
    (folder / "poses.csv").write_text("\n".join([HEADER, *(pose_line(*each) for each in poses.items())]))


def projected(turns_rad, noise_px=0.1, arm_noise=0.0, seed=0, count=15):
    """Corners through a distorting lens on the tool, and the arm's poses with errors of `arm_noise` m and rad."""
    random, views, tools = np.random.default_rng(seed), {}, {}
    grid = np.array([[0.035 * x - 0.0875, 0.035 * y - 0.0525, 0] for y in range(4) for x in range(6)])
    for name in map(str, range(count)):
        position = random.uniform((-0.08, -0.06, 0.3), (0.08, 0.06, 0.45))
        seen = rigid(from_rotation_vector(random.uniform(-1, 1, 3) * turns_rad), position)
        pixels = LENS.project(grid @ seen[:3, :3].T + position) + random.normal(0, noise_px, (24, 2))
        views[name] = Corners(np.arange(24), grid, pixels)
        wrong = rigid(from_rotation_vector(random.normal(0, arm_noise, 3)), random.normal(0, arm_noise, 3))
        tools[name] = np.linalg.inv(CAMERA_IN_TOOL @ seen) @ wrong
    return views, tools


@pytest.mark.parametrize("mounting", MOUNTINGS)
def test_the_simulated_camera_is_recovered_within_2_mm_and_a_fifth_of_a_degree(rendered, calibrate, tmp_path, mounting):
    views, truth, true_lens = rendered[mounting]
    out, lens_file = tmp_path / "transform.yaml", tmp_path / "held/intrinsics.yaml"
    assert "excellent" in calibrate("hand-eye", views, "--mounting", mounting, "--out", out)
    assert_recovered(out, truth)
    assert read_transform(out).frame_id == {"eye-to-hand": "base_link", "eye-in-hand": "tcp"}[mounting]

    render_folder(lens_file.parent, mounting, hand_held=True)
    assert "excellent" in calibrate("intrinsics", lens_file.parent)
    assert read_lens(lens_file).matrix == pytest.approx(true_lens.matrix, abs=1.0)
    calibrate("hand-eye", views, "--mounting", mounting, "--out", out, "--intrinsics", lens_file, "--arm", "left")
    assert_recovered(out, truth)
    assert read_transform(out).frame_id == {"eye-to-hand": "left_base_link", "eye-in-hand": "left_tcp"}[mounting]


def test_wrong_poses_and_bad_images_are_dropped_by_name(rendered, folder, calibrate):
    poses = poses_of(folder)
    poses["002.png"], poses["003.png"] = poses["003.png"], poses["002.png"]
    poses["009.png"][0, 3] += 0.01
    del poses["011.png"]
    write_poses(folder, poses)
    Image.new("L", SIZE).save(folder / "005.png")
    (folder / "006.png").write_bytes(b"cut short")
    said = calibrate("hand-eye", folder, *FIXED)
    assert sorted(map(int, re.findall(r"dropped (\d+)", said))) == [2, 3, 5, 6, 9, 11]
    assert len(yaml.safe_load((folder / "transform.yaml").read_text())["calibration"]["residuals_mm_deg"]) == 9
    assert_recovered(folder / "transform.yaml", rendered["eye-to-hand"][1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--mounting", "eye-in-hand"), "use --mounting eye-to-hand"),
        ((*FIXED, "--square-mm", 36), "a square is 35.0 mm, not 36"),
        ((*FIXED, "--dictionary", "6x6_250"), "no image shows the board"),
        ((*FIXED, "--live"), "is not empty"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(folder, calibrate, arguments, cause):
    assert cause in calibrate("hand-eye", folder, *arguments, status=2)
    assert not (folder / "transform.yaml").exists()


def test_poses_paired_with_the_wrong_images_are_refused(folder, calibrate):
    poses = poses_of(folder)
    write_poses(folder, dict(zip(poses, np.roll([*poses.values()], 1, axis=0), strict=True)))
    assert "disagree" in calibrate("hand-eye", folder, *FIXED, status=2)


@pytest.mark.parametrize(("turns_rad", "cause"), [((0.02, 0.02, 1), "one axis only"), ((0, 0, 0), "hardly turn")])
def test_poses_that_do_not_turn_about_two_axes_are_refused(turns_rad, cause):
    with pytest.raises(Refusal, match=cause):
        fit_hand_eye(*projected(turns_rad), LENS, "eye-in-hand", 35)


@pytest.mark.parametrize("seed", range(4))
def test_the_stated_uncertainty_covers_an_inexact_arm(seed):
    fit = fit_hand_eye(*projected(0.5, arm_noise=0.001, seed=seed), LENS, "eye-in-hand", 35)
    assert np.all(np.array(apart(fit.camera_in_mount, CAMERA_IN_TOOL)) < 3 * np.array(fit.standard_error))
    assert fit.standard_error[0] < 4 and 1 < fit.residual[0] < 3


@pytest.mark.parametrize("seed", range(5, 10))
def test_eight_views_from_an_inexact_arm_are_all_kept(seed):
    fit = fit_hand_eye(*projected(0.5, 0.3, arm_noise=0.002, seed=seed, count=8), LENS, "eye-in-hand", 35)
    assert not fit.dropped


def test_among_eight_inexact_views_a_wrong_pose_and_a_wrong_square_are_still_found():
    views, tools = projected(0.5, 0.3, arm_noise=0.002, count=8)
    small = {name: Corners(each.ids, each.on_board_m * 31 / 35, each.pixels) for name, each in views.items()}
    with pytest.raises(Refusal, match=r"a square is 3[45]\.\d mm, not 31"):
        fit_hand_eye(small, tools, LENS, "eye-in-hand", 31)
    tools["3"][0, 3] += 0.05
    assert list(fit_hand_eye(views, tools, LENS, "eye-in-hand", 35).dropped) == ["3"]


def photograph(folder, picture, width_m):
    """Ten views of a print by a camera on the tool, from all the way round."""
    random, lens = np.random.default_rng(0), Lens(SIZE, LENS.matrix, np.zeros(5))
    folder.mkdir()
    write_lens(folder / "camera.yaml", lens)
    height, width = picture.shape
    centred = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, width / width_m]])
    for index in range(10):
        turn = from_rpy_deg(*random.uniform(-30, 30, 2), 36 * index)
        seen = rigid(turn, random.uniform((-0.03, -0.02, 0.36), (0.03, 0.02, 0.45)))
        warp = lens.matrix @ seen[:3, (0, 1, 3)] @ centred
        image = cv2.warpPerspective(cv2.GaussianBlur(picture, None, 1.5), warp, SIZE, borderValue=255)
        add_view(folder, index + 1, image, np.linalg.inv(CAMERA_IN_TOOL @ seen))


@pytest.mark.parametrize("squares", [(8, 6), (7, 5), (8, 5), (6, 6)])
def test_a_plain_chessboard_is_solved_whichever_way_up_each_image_shows_it(calibrate, tmp_path, squares):
    picture = np.kron(np.indices(squares[::-1]).sum(axis=0) % 2 * 255, np.ones((60, 60))).astype(np.uint8)
    photograph(tmp_path / "views", np.pad(picture, 60, constant_values=255), (squares[0] + 2) * 0.025)
    poses = poses_of(tmp_path / "views")
    write_poses(tmp_path / "views", poses | {"001.png": poses["005.png"]})
    board = ("--pattern", "chessboard", "--squares", "{}x{}".format(*squares), "--square-mm", 25)
    said = calibrate("hand-eye", tmp_path / "views", "--mounting", "eye-in-hand", *board)
    assert re.findall(r"dropped (\d+)", said) == ["001"]
    assert_recovered(tmp_path / "views/transform.yaml", CAMERA_IN_TOOL)
    assert "excellent" in calibrate("intrinsics", tmp_path / "views", *board)


def test_a_single_marker_is_solved(calibrate, tmp_path):
    tag = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36H11).generateImageMarker(3, 400)
    photograph(tmp_path / "views", np.pad(tag, 50, constant_values=255), 0.2)
    marker = ("--pattern", "marker", "--dictionary", "apriltag_36h11", "--square-mm", 160)
    assert "10 used" in calibrate("hand-eye", tmp_path / "views", "--mounting", "eye-in-hand", *marker)
    assert_recovered(tmp_path / "views/transform.yaml", CAMERA_IN_TOOL)


def test_a_distorting_lens_is_recovered_without_its_one_shaky_image():
    views, _ = projected(0.6)
    views["4"] = projected(0.6, noise_px=3)[0]["4"]
    fit = fit_lens(views, SIZE)
    assert list(fit.dropped) == ["4"]
    assert fit.lens.matrix == pytest.approx(LENS.matrix, abs=2)
    assert fit.lens.distortion == pytest.approx(LENS.distortion, abs=0.03)


def test_noisy_or_untilted_images_give_no_intrinsics():
    assert [grade(error_px) for error_px in (0.5, 0.51, 1.01)] == ["excellent", "acceptable", "untrustworthy"]
    with pytest.raises(Refusal, match="untrustworthy"):
        fit_lens(projected(0.6, noise_px=1.2)[0], SIZE)
    with pytest.raises(Refusal, match="tilted about 30"):
        fit_lens(projected((0, 0, 1))[0], SIZE)


def test_the_printed_board_has_its_stated_size(calibrate, tmp_path):
    calibrate("board", "--square-mm", 33.3, "--out", tmp_path / "board.pdf")
    with PdfParser.PdfParser(str(tmp_path / "board.pdf")) as pdf:
        page_mm = np.array(pdf.read_indirect(pdf.pages[0])[b"MediaBox"][2:]) * 25.4 / 72
        stream = pdf.read_indirect(pdf.read_indirect(pdf.pages[0])[b"Resources"][b"XObject"][b"image"])
    assert page_mm == pytest.approx((297, 210), abs=0.1)
    size = (stream.dictionary.Width, stream.dictionary.Height)
    # Pillow stores the fax-coded strip of a TIFF, so its own TIFF reader can be handed it back.
    tiff = io.BytesIO()
    Image.new("1", size).save(tiff, "TIFF", compression="group4", strip_size=2**30)
    blank = Image.open(tiff)
    blank.tag_v2[273], blank.tag_v2[279] = (0,), (len(stream.buf),)
    whole = io.BytesIO()
    blank.tag_v2.save(whole)
    whole.write(stream.buf)
    corners = Board(square_mm=33.3).find(np.asarray(Image.open(whole).convert("L").reduce(5)))
    assert np.ptp(corners.pixels, axis=0) * 5 * page_mm[0] / size[0] == pytest.approx((5 * 33.3, 3 * 33.3), abs=0.05)
    assert "--square-mm 36 at most" in calibrate("board", "--square-mm", 40, status=2)


def test_without_opencv_one_line_says_what_to_install(calibrate, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    assert "pip install 'opencv-python-headless" in calibrate("board", status=2)


@pytest.mark.parametrize(
    "text",
    [
        "image,x_m,y_m,z_m,qx,qy,qz,qw\n007.png,0.4005,-0.1,0.3,0.5,0.5,0.5,0.5\n",
        "\ufeffA\r\n\r\nFile;X (mm);Y (mm);Z (mm);Rx (°);Ry (°);Rz (°);note\r\n7;400,5;−100;300;90;0;90;ok\r\n;;;\r\n",
        "# x_mm  y_mm z_mm   roll_rad pitch_rad yaw_rad\n 400.5\t-100  300 1.5707963 0 1.5707963\n",
        "qw\tqx\tqy\tqz\tx[cm]\ty[cm]\tz[cm]\timage\n.5\t.5\t.5\t.5\t40.05\t-10\t3E+01\tC:\\shots\\007.PNG",
        "x_m，y_m，z_m，rotvec_x_rad，rotvec_y_rad，rotvec_z_rad\n0.4005，-0.1，0.3，1.2091996，1.2091996，1.2091996",
    ],
)
def test_a_pose_reads_the_same_however_it_is_written(tmp_path, text):
    (tmp_path / "poses.csv").write_bytes(text.encode())
    pose = read_poses(tmp_path / "poses.csv", ["007.png"])["007.png"]
    assert pose == pytest.approx(np.array([[0, 0, 1, 0.4005], [1, 0, 0, -0.1], [0, 1, 0, 0.3], [0, 0, 0, 1]]), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,z,rx,ry,rz\n1,2,3,4,5,6", "name it x_m or x_cm or x_mm"),
        ("1,2,3,4,5,6", "no line names the columns"),
        (f"{HEADER}\na.png,400,0,0,0,0,0,1", "line 2: the tool is 400 m"),
        (f"{HEADER}\na.png,0,4,0,0,0,0,0,1", "line 2: 9 values under 8"),
        (f"{HEADER}\na.png,nan,0,0,0,0,0,1", "x_m is 'nan'"),
        (f"{HEADER}\na.png,0,0,0,0,0,0,2", "length 2"),
        (f"{HEADER}\nb.png,0,0,0,0,0,0,1", "no images are named 'b.png'"),
        (f"{HEADER}\na,0,0,0,0,0,0,1\na,0,0,0,0,0,0,1", "line 3: a.png already"),
        ("x_mm;y_mm;z_mm;rx_deg;ry_deg;rz_deg\n1,234;0;0;0;0;0", "reads two ways"),
        ("x_m,y_m,z_m,rx_rad,ry_rad,rz_rad\n0,0,0,90,0,0", "check the columns' unit"),
    ],
)
def test_a_doubtful_poses_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "poses.csv").write_text(text)
    with pytest.raises(Refusal, match=cause):
        read_poses(tmp_path / "poses.csv", ["a.png"])


def test_live_capture_keeps_each_resting_pose_and_leaves_a_folder_that_solves(rendered, peer, tmp_path):
    source, truth, lens = rendered["eye-to-hand"]
    images = peer.node.create_publisher(msg.Image, "/camera/color/image_raw", 2)
    infos = peer.node.create_publisher(msg.CameraInfo, "/camera/color/camera_info", 2)
    samples = peer.node.create_publisher(ActControlSample, "/xr_rm/right_cr5/act_control_sample", qos.SAMPLES)
    info = describe(
        CameraInfo("1", "sim", *SIZE, 30, intrinsics=Intrinsics(*lens.matrix[(0, 1, 0, 1), (0, 1, 2, 2)], ()))
    )
    poses, out = list(poses_of(source).items()), tmp_path / "live"
    command = [
        *ACT,
        "calibrate",
        "hand-eye",
        out,
        "--live",
        "--views",
        "6",
        *FIXED,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        deadline_s, tick = time.monotonic() + 60, 0
        while process.poll() is None and time.monotonic() < deadline_s:
            name, tool = poses[len(list(out.glob("*.png")))]
            sample, tick = ActControlSample(feedback_valid=True), tick + 1
            sample.header.stamp.sec, sample.header.stamp.nanosec = divmod(tick * 100_000_000, 10**9)
            at, turn = sample.tcp_current.position, sample.tcp_current.orientation
            (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w) = tool[:3, 3].tolist(), to_quaternion(tool[:3, :3])
            samples.publish(sample)
            infos.publish(info)
            image = msg.Image(header=sample.header, width=SIZE[0], height=SIZE[1], encoding="rgb8", step=3 * SIZE[0])
            image.data.frombytes(Image.open(source / name).convert("RGB").tobytes())
            images.publish(image)
            time.sleep(0.03)
        process.kill()
        assert "6 used of 6" in process.stdout.read()
    assert np.array([*poses_of(out).values()]) == pytest.approx(np.array([tool for _, tool in poses[:6]]), abs=1e-6)
    assert_recovered(out / "transform.yaml", truth)


def test_ctrl_c_while_looking_for_the_camera_blames_no_device(peer, tmp_path):
    command = [*ACT, "calibrate", "intrinsics", tmp_path / "live", "--live"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: f"act_calibrate_{process.pid}" in peer.node.get_node_names(), "its node", 60)
        process.send_signal(signal.SIGINT)
        assert "stopped before the first view" in process.communicate(timeout=20)[1]
