"""The calibration board in the simulator's scene, as its own cameras see it."""

import io
from xml.etree import ElementTree

import mujoco
import numpy as np
from mujoco.osmesa import GLContext
from PIL import Image

from act_tools.calibration.board import Board
from act_tools.calibration.folder import CAMERA, add_view
from act_tools.calibration.lens import Lens, rigid, write_lens
from xr_rm_sim.mjcf import add, section
from xr_rm_sim.scene.model import scene_xml
from xr_rm_sim.settings import SimSettings
from xr_rm_teleop.control.geometry import from_rotation_vector, length, rotation_vector, to_quaternion

SIZE = (640, 480)
_OVERSAMPLING = 2  # A sensor averages over each pixel; the renderer samples one point.
_CAMERAS = {"eye-to-hand": "cam_high", "eye-in-hand": "cam_right_wrist"}
_FACING_CAM_HIGH_DEG = np.array([-62, 25, 0, 95, 0, -62, 0])
_SWING_DEG = np.array([18, 18, 15, 20, 35, 28, 50])
_OPTICAL = np.diag([1.0, -1, -1, 1])  # MuJoCo's cameras look along -z, with y up.


def render_folder(folder, mounting, views=15, seed=0, hand_held=False):
    """Fills it as a capture would. Returns the camera's true pose on its mount, and its true lens.

    A hand-held board roams the whole picture, as it should for intrinsics.
    """
    board, (width, height) = Board(), np.multiply(SIZE, _OVERSAMPLING)
    model = _model(board, width, height)
    data, camera = mujoco.MjData(model), model.camera(_CAMERAS[mounting]).id
    joints = [model.joint(f"right_joint{number}").qposadr[0] for number in range(1, 8)]
    focal_px = SIZE[1] / 2 / np.tan(np.radians(model.cam_fovy[camera]) / 2)
    lens = Lens(
        SIZE, np.array([[focal_px, 0, 319.5], [0, focal_px, 239.5], [0, 0, 1]]), np.zeros(5), "sim_optical_frame"
    )

    def move(joints_deg):
        data.qpos[joints] = np.radians(joints_deg)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        tcp = data.site("right_tcp")
        eye = rigid(data.cam_xmat[camera].reshape(3, 3), data.cam_xpos[camera]) @ _OPTICAL
        return rigid(tcp.xmat.reshape(3, 3), tcp.xpos), eye

    tool, eye = move(_FACING_CAM_HIGH_DEG)
    in_hand = mounting == "eye-in-hand"
    truth = np.linalg.inv(tool) @ eye if in_hand else eye
    standing = eye @ rigid(_OPTICAL[:3, :3], [0, -0.06, 0.33])
    held = rigid(np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]), [0, 0, 0.03])
    outline = np.array([[x * 0.11, y * 0.075, 0, 1] for x in (-1, 1) for y in (-1, 1)])

    gl = GLContext(1, 1)
    gl.make_current()
    context, scene, view = mujoco.MjrContext(model, 50), mujoco.MjvScene(model, maxgeom=1000), mujoco.MjvCamera()
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
    view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera
    option, viewport = mujoco.MjvOption(), mujoco.MjrRect(0, 0, width, height)
    option.sitegroup[:] = 0
    canvas, random, mocap = (
        np.empty((height, width, 3), np.uint8),
        np.random.default_rng(seed),
        model.body("board").mocapid[0],
    )
    folder.mkdir()
    write_lens(folder / CAMERA, lens)
    taken = 0
    while taken < views:
        joints_deg = _FACING_CAM_HIGH_DEG + random.uniform(-1, 1, 7) * _SWING_DEG
        tool, eye = move(joints_deg)
        sheet = standing if in_hand else tool @ held
        if hand_held:
            tilt = from_rotation_vector(random.uniform(-0.7, 0.7, 3)) @ _OPTICAL[:3, :3]
            sheet = eye @ rigid(tilt, random.uniform((-0.2, -0.15, focal_px / 1900), (0.2, 0.15, focal_px / 1000)))
        seen = np.linalg.inv(eye) @ sheet
        pixels = lens.project(np.ascontiguousarray((outline @ seen.T)[:, :3]))
        facing = -seen[:3, 2] @ seen[:3, 3] / length(seen[:3, 3])
        if facing < np.cos(np.radians(42)) or (pixels < 0).any() or (pixels > SIZE).any():
            continue
        data.mocap_pos[mocap], data.mocap_quat[mocap] = sheet[:3, 3], np.roll(to_quaternion(sheet[:3, :3]), 1)
        move(joints_deg)
        mujoco.mjv_updateScene(model, data, option, None, view, mujoco.mjtCatBit.mjCAT_ALL, scene)
        mujoco.mjr_render(viewport, scene, context)
        mujoco.mjr_readPixels(canvas, None, viewport, context)
        grey = np.asarray(Image.fromarray(canvas[::-1]).convert("L").reduce(_OVERSAMPLING))
        taken += 1
        add_view(folder, taken, np.clip(grey + random.normal(0, 2, grey.shape), 0, 255).astype(np.uint8), tool)
    context.free()
    gl.free()
    return truth, lens


def apart(one, other):
    """Two poses' distance, in millimetres and degrees."""
    turn = rotation_vector(one[:3, :3].T @ other[:3, :3])
    return 1000 * length(one[:3, 3] - other[:3, 3]), float(np.degrees(length(turn)))


def _model(board, width, height):
    scene = ElementTree.fromstring(scene_xml(SimSettings(socket="/unused", arms={"right": {"port": 1}})))
    section(scene, "visual/global").attrib.update(offwidth=str(width), offheight=str(height))
    picture, png = np.pad(board.picture(96), 32, constant_values=255), io.BytesIO()
    Image.fromarray(picture).convert("RGB").save(png, "PNG")
    add(section(scene, "asset"), "texture", name="board", type="2d", file="board.png")
    add(section(scene, "asset"), "material", name="board", texture="board", specular=0)
    half_m = np.array(picture.shape[::-1]) / 96 * board.square_mm / 2000
    sheet = add(section(scene, "worldbody"), "body", name="board", mocap="true")
    add(sheet, "geom", type="plane", size=(*half_m, 1), material="board")
    return mujoco.MjModel.from_xml_string(
        ElementTree.tostring(scene, encoding="unicode"), {"board.png": png.getvalue()}
    )
