"""The physics, and the rules for picking and replacing the tomato. It is given the time; any thread may call it."""

import math
import threading
from collections.abc import Sequence

import mujoco
import numpy as np
from numpy.typing import NDArray

from act_lifecycle.errors import Refusal
from xr_rm_sim.robots.servo import ArmState
from xr_rm_sim.scene.arm_model import FINGER_TRAVEL_M
from xr_rm_sim.scene.model import BASKET_M, BASKET_RADIUS_M, STALK_M, TOMATO_REGION_M, scene_xml
from xr_rm_sim.scene.observation import ArmView, Observation
from xr_rm_sim.settings import SimSettings

_SNAP_LENGTH_M = STALK_M + 0.03  # A pull of 4.5 N.
_HOME_TOLERANCE_RAD = math.radians(2)
_HOME_DWELL_S = 0.15
_AT_REST_M_S = 0.05
_MAX_CATCH_UP_S = 0.1
_RULES_PERIOD_S = 0.02


class _Arm:
    """Views of one arm's part of the state."""

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        setpoints: NDArray[np.float64],
        side: str,
        home_deg: Sequence[float],
    ) -> None:
        first, count = model.joint(f"{side}_joint1"), len(home_deg)
        self.position = data.qpos[first.qposadr[0] :][: count + 2]
        self.speed = data.qvel[first.dofadr[0] :][:count]
        self.setpoint = setpoints[model.actuator(f"{side}_joint1").id :][: count + 2]
        self.tcp_m = data.site(f"{side}_tcp").xpos
        self.tool_axis = data.site(f"{side}_tcp").xmat[2::3]
        self.pads = {model.geom(f"{side}_finger{number}").id for number in (1, 2)}
        self.home_rad = np.radians(home_deg)
        self.away_s = -math.inf
        self.position[:] = self.setpoint[:] = (*self.home_rad, FINGER_TRAVEL_M / 2, FINGER_TRAVEL_M / 2)

    def measure(self) -> ArmState:
        *joints_rad, finger1_m, finger2_m = self.position.tolist()
        return ArmState(tuple(joints_rad), min(max((finger1_m + finger2_m) / 2 / FINGER_TRAVEL_M, 0.0), 1.0))


class World:
    def __init__(self, settings: SimSettings) -> None:
        self.model = model = mujoco.MjModel.from_xml_string(scene_xml(settings))
        self._tomato_radius_m = settings.tomato_diameter_m / 2
        self._data = data = mujoco.MjData(model)
        self._setpoints = np.zeros(model.nu)
        self._arms = {
            str(side): _Arm(model, data, self._setpoints, side, arm.home_deg) for side, arm in settings.arms.items()
        }
        data.ctrl[:] = self._setpoints
        self._tomato, self._stalk = data.joint("tomato"), model.tendon("stalk").id
        self._stalk_spring = model.tendon_stiffness[self._stalk].copy(), model.tendon_damping[self._stalk].copy()
        self._random = np.random.default_rng(settings.seed)
        self._lock = threading.RLock()
        self._time_s = -math.inf
        self._rules_s = 0.0
        self._on_plant = self._counted = False
        self._placed = self._in_basket_count = 0
        self.place_tomato()

    def drive(self, side: str, setpoint: ArmState, now_s: float) -> ArmState:
        """Set one arm's motors, run the physics up to now and measure that arm."""
        arm, step_s = self._arms[side], self.model.opt.timestep
        with self._lock:
            finger_m = setpoint.opening * FINGER_TRAVEL_M
            arm.setpoint[:] = (*setpoint.joints_rad, finger_m, finger_m)
            self._time_s = max(self._time_s, now_s - _MAX_CATCH_UP_S)
            if (steps := round((now_s - self._time_s) / step_s)) > 0:
                self._time_s += steps * step_s
                # Ramp to the setpoints: a jump after a late tick would shake the tomato out of the fingers.
                ramp = (self._setpoints - self._data.ctrl) / steps
                for _ in range(steps):
                    self._data.ctrl += ramp
                    mujoco.mj_step(self.model, self._data)
            if self._data.time >= self._rules_s:
                self._rules_s = self._data.time + _RULES_PERIOD_S
                self._apply_rules()
            return arm.measure()

    def place_tomato(self, position_m: Sequence[float] | None = None) -> None:
        """Hang the tomato with its centre here, or at the next seeded position."""
        if position_m is not None and not (
            len(position_m) == 3 and math.hypot(*position_m) < 1.5 and position_m[2] > 0.03
        ):
            raise Refusal(
                f"the tomato cannot hang at {position_m}; give x, y and z in metres, above ground, within 1.5"
            )
        model, data = self.model, self._data
        with self._lock:
            centre_m = self._random.uniform(*TOMATO_REGION_M) if position_m is None else np.array(position_m)
            self._set_stalk(attached=True)
            stretch_m = model.body("tomato").mass[0] * -model.opt.gravity[2] / self._stalk_spring[0]
            data.mocap_pos[0] = np.add(centre_m, (0, 0, self._tomato_radius_m + STALK_M + stretch_m))
            self._tomato.qpos[:] = (*centre_m, 1, 0, 0, 0)
            self._tomato.qvel[:] = 0
            self._placed += 1
            self._counted = False
            mujoco.mj_forward(model, data)

    def observe(self) -> Observation:
        with self._lock:
            self._apply_rules()
            return Observation(
                arms={side: self._view(arm) for side, arm in self._arms.items()},
                tomato_m=self._tomato.qpos[:3].tolist(),
                basket_m=BASKET_M,
                on_plant=self._on_plant,
                held=2 in self._touching_pads(),
                in_basket=self._in_basket(),
                tomatoes_placed=self._placed,
                tomatoes_in_basket=self._in_basket_count,
            )

    def copy_pose_to(self, data: mujoco.MjData) -> None:
        with self._lock:
            data.qpos[:], data.mocap_pos[:] = self._data.qpos, self._data.mocap_pos

    def _apply_rules(self) -> None:
        for arm in self._arms.values():
            if np.abs(arm.position[:-2] - arm.home_rad).max() > _HOME_TOLERANCE_RAD or np.abs(arm.speed).max() > 0.02:
                arm.away_s = self._data.time
        if self._on_plant:
            if self._data.ten_length[self._stalk] > _SNAP_LENGTH_M:
                self._set_stalk(attached=False)
            return
        if not self._counted and self._in_basket():
            self._counted = True
            self._in_basket_count += 1
        picker = self._arms.get("right")
        if picker and self._at_home(picker) and self._at_rest() and not any(self._touching_pads()):
            self.place_tomato()

    def _set_stalk(self, *, attached: bool) -> None:
        self._on_plant, model = attached, self.model
        model.tendon_stiffness[self._stalk], model.tendon_damping[self._stalk] = np.multiply(
            self._stalk_spring, attached
        )
        model.tendon_rgba[self._stalk, 3] = attached

    def _view(self, arm: _Arm) -> ArmView:
        state = arm.measure()
        joints_deg = tuple(map(math.degrees, state.joints_rad))
        return ArmView(
            tcp_m=arm.tcp_m.tolist(),
            heading_deg=math.degrees(math.atan2(arm.tool_axis[1], arm.tool_axis[0])),
            joints_deg=joints_deg,
            opening=state.opening,
            at_home=self._at_home(arm),
        )

    def _at_home(self, arm: _Arm) -> bool:
        return bool(self._data.time - arm.away_s > _HOME_DWELL_S)

    def _at_rest(self) -> bool:
        return math.hypot(*self._tomato.qvel[:3]) < _AT_REST_M_S

    def _touching_pads(self) -> list[int]:
        """How many pads of each gripper touch the tomato."""
        touching = set(self._data.contact.geom.flat)
        return [len(arm.pads & touching) for arm in self._arms.values()]

    def _in_basket(self) -> bool:
        *place_m, height_m = self._tomato.qpos[:3].tolist()
        inside = math.dist(place_m, BASKET_M[:2]) < BASKET_RADIUS_M and height_m < self._tomato_radius_m + 0.01
        return inside and not self._on_plant and self._at_rest() and not any(self._touching_pads())
