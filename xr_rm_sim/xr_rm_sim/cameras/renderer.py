"""Draws each open camera's picture at its time of exposure, on the CPU."""

import math
import threading
import time
from collections.abc import Sequence

import mujoco
import numpy as np
from mujoco.osmesa import GLContext
from numpy.typing import NDArray

from xr_rm_sim.cameras.device import CameraDevice
from xr_rm_sim.cameras.noise import leave_headroom
from xr_rm_sim.scene.world import World

# Drawing is costly, so at most about 30 pictures a second are drawn. A faster camera's other frames repeat them.
_SHORTEST_INTERVAL_NS = 33_000_000
_IDLE_NS = 20_000_000
_STILL = 2e-5  # Metres or radians: far below one pixel.


class Renderer:
    """Belongs to the thread that made it. MuJoCo releases the GIL while it draws."""

    def __init__(self, world: World, cameras: Sequence[CameraDevice]) -> None:
        self._world, self._cameras = world, cameras
        self._gl = GLContext(1, 1)
        self._gl.make_current()
        self._data = mujoco.MjData(world.model)
        self._scene = mujoco.MjvScene(world.model, maxgeom=1000)
        for costly in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            self._scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{costly}")] = False
        self._option = mujoco.MjvOption()
        self._option.sitegroup[:] = 0
        self._context = mujoco.MjrContext(world.model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._shown: dict[str, NDArray[np.float64]] = {}
        for camera in cameras:  # The first picture compiles shaders, which is slow.
            self.draw(camera)

    def run(self, stopping: threading.Event) -> None:
        drawn_for_ns = dict.fromkeys(self._cameras, 0)
        while not stopping.is_set():
            wake_ns = time.monotonic_ns() + _IDLE_NS
            for camera in self._cameras:
                if timetable := camera.timetable:
                    stride = math.ceil(_SHORTEST_INTERVAL_NS / timetable.period_ns)
                    number = timetable.newest(time.monotonic_ns() + camera.delay_ns) // stride * stride
                    due_ns = timetable.due_ns(number)
                    if due_ns != drawn_for_ns[camera]:
                        drawn_for_ns[camera] = due_ns
                        self.draw(camera, due_ns)
                    wake_ns = min(wake_ns, timetable.due_ns(number + stride) - camera.delay_ns)
            time.sleep(max(wake_ns - time.monotonic_ns(), 0) / 1e9)

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def draw(self, camera: CameraDevice, due_ns: int = 0) -> None:
        """Publish its picture of the world as it is now, for the frames from `due_ns` on."""
        model, data, now_ns = self._world.model, self._data, time.monotonic_ns()
        self._world.copy_pose_to(data)
        turn_rad = np.radians(camera.faults.turned_deg)
        pose = np.concatenate([data.qpos, data.mocap_pos.ravel(), turn_rad])
        changed = bool(np.abs(pose - self._shown.get(camera.name, np.inf)).max() > _STILL)
        if changed:
            self._shown[camera.name] = pose
            self._gl.make_current()
            for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight, mujoco.mj_tendon):
                stage(model, data)
            _turn(data.camera(camera.name).xmat, turn_rad)
            view = mujoco.MjvCamera()
            view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.camera(camera.name).id
            mujoco.mjv_updateScene(model, data, self._option, None, view, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
            viewport = mujoco.MjrRect(0, 0, camera.settings.width, camera.settings.height)
            mujoco.mjr_render(viewport, self._scene, self._context)
            mujoco.mjr_readPixels(camera.pictures.canvas(), None, viewport, self._context)
            leave_headroom(camera.pictures.canvas(), camera.realism.sensor_noise_levels)
        camera.pictures.publish(due_ns, now_ns, drawn=changed)


def _turn(orientation: NDArray[np.float64], turn_rad: NDArray[np.float64]) -> None:
    """In place. A MuJoCo camera has x to the right and y up, and looks along -z."""
    quaternion, matrix = np.empty(4), np.empty(9)
    mujoco.mju_euler2Quat(quaternion, turn_rad * (-1, 1, -1), "yxz")
    mujoco.mju_quat2Mat(matrix, quaternion)
    orientation[:] = (orientation.reshape(3, 3) @ matrix.reshape(3, 3)).ravel()
