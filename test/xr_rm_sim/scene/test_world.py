"""The physics of a pick, faster than real time."""

import math

import mujoco
import numpy as np
import pytest

from act_lifecycle.errors import Refusal
from xr_rm_sim.operator.scripted import plan_pick
from xr_rm_sim.robots.cr5 import kinematics as cr5_kinematics
from xr_rm_sim.robots.rm75 import wire as rm75_wire
from xr_rm_sim.robots.servo import ArmState
from xr_rm_sim.scene.world import World
from xr_rm_sim.settings import SimSettings

STEP_S = 0.01


class Puppet:
    """Drives the right arm's motors directly, and keeps what it sent."""

    def __init__(self, seed=0, **arm):
        settings = SimSettings(socket="/unused", seed=seed, arms={"right": {"port": 1, **arm}})
        self.world = World(settings)
        self.home = np.radians(settings.arms["right"].home_deg)
        self.joints, self.opening, self.time_s, self.sent = self.home, 1.0, 0.0, []
        self.run(self.home, 1.0, 0.2)

    def send(self, setpoint, step_s=STEP_S):
        self.time_s += step_s
        self.sent.append(setpoint)
        self.world.drive("right", setpoint, self.time_s)

    def run(self, joints, opening, duration_s, step_s=STEP_S):
        for phase in np.linspace(0, 1, round(duration_s / step_s)):
            share = phase**2 * (3 - 2 * phase)
            between = self.joints + share * (joints - self.joints)
            self.send(ArmState(tuple(between), self.opening + phase * (opening - self.opening)), step_s)
        self.joints, self.opening = joints, opening

    def go(self, tcp_m, duration_s, step_s=STEP_S):
        """The gripper level and facing away from the base, which makes the arm a planar one."""
        out, up = math.hypot(*tcp_m[:2]) - 0.144 - 0.16, tcp_m[2] - 0.2405
        elbow = math.acos((out**2 + up**2 - 0.256**2 - 0.21**2) / (2 * 0.256 * 0.21))
        shoulder = math.atan2(out, up) - math.atan2(0.21 * math.sin(elbow), 0.256 + 0.21 * math.cos(elbow))
        joints = [math.atan2(tcp_m[1], tcp_m[0]), shoulder, 0, elbow, 0, math.pi / 2 - shoulder - elbow, 0]
        self.run(np.array(joints), self.opening, duration_s, step_s)

    def fingers(self, opening):
        self.run(self.joints, opening, 0.5)
        self.wait(0.2)

    def wait(self, duration_s):
        self.run(self.joints, self.opening, duration_s)

    def pick(self, *, close=True, step_s=STEP_S):
        reach, carry = plan_pick(self.world.observe())
        for waypoint in reach:
            self.go(waypoint.tcp_m, waypoint.duration_s, step_s)
        self.fingers(0.0 if close else 1.0)
        for waypoint in carry:
            self.go(waypoint.tcp_m, waypoint.duration_s, step_s)
        carried = self.world.observe()
        self.fingers(1.0)
        self.wait(0.5)
        return carried, self.world.observe()


class Cr5Puppet(Puppet):
    def __init__(self, seed=0, **arm):
        super().__init__(seed, robot="cr5", **arm)

    def go(self, tcp_m, duration_s, step_s=STEP_S):
        """The gripper facing away from the base, and 45 degrees down."""
        bearing_deg = math.degrees(math.atan2(tcp_m[1], tcp_m[0]))
        tcp = cr5_kinematics.frame_of((*np.multiply(tcp_m, 1000), 180, -45, bearing_deg))
        joints = cr5_kinematics.solve(tcp @ cr5_kinematics.frame_of((0, 0, -160, 0, 0, 0)), tuple(self.joints))
        self.run(np.array(joints), self.opening, duration_s, step_s)


@pytest.mark.parametrize("kind", [Puppet, Cr5Puppet])
def test_twenty_tomatoes_in_a_row_are_carried_and_fall_into_the_basket(kind):
    puppet, places = kind(), []
    for count in range(1, 21):
        places.append(puppet.world.observe().tomato_m)
        carried, dropped = puppet.pick()
        assert (carried.held, carried.on_plant, carried.in_basket) == (True, False, False)
        assert 50 < carried.arms["right"].opening * 95 < 56  # Millimetres: the tomato, a little squeezed.
        assert (dropped.in_basket, dropped.tomatoes_in_basket, dropped.tomatoes_placed) == (True, count, count)
        puppet.run(puppet.home, 1.0, 1.0)
        puppet.wait(0.3)
        assert puppet.world.observe().on_plant
    assert len(set(places)) == 20


def test_the_grasp_survives_a_host_that_stalls_for_80_ms_at_a_time():
    assert Puppet().pick(step_s=0.08)[1].in_basket


def test_open_fingers_leave_the_tomato_hanging():
    puppet = Puppet()
    before = puppet.world.observe()
    _, after = puppet.pick(close=False)
    assert after.on_plant and after.tomatoes_in_basket == 0
    assert after.tomato_m == pytest.approx(before.tomato_m, abs=1e-3)


def test_a_tomato_dropped_beside_the_basket_does_not_count():
    puppet = Puppet()
    for waypoint in plan_pick(puppet.world.observe())[0]:
        puppet.go(waypoint.tcp_m, 1.0)
    puppet.fingers(0.0)
    puppet.go((0.55, 0.0, 0.2), 1.0)
    puppet.fingers(1.0)
    puppet.wait(1.0)
    seen = puppet.world.observe()
    assert seen.tomato_m[2] < 0.03
    assert (seen.on_plant, seen.in_basket, seen.tomatoes_in_basket) == (False, False, 0)


def test_replaying_an_episode_works_where_the_tomato_was_and_seldom_elsewhere():
    recorded = Puppet(seed=0)
    place = recorded.world.observe().tomato_m
    recorded.pick()

    def replay(seed, position_m=None):
        puppet = Puppet(seed)
        puppet.world.place_tomato(position_m)
        for setpoint in recorded.sent:
            puppet.send(setpoint)
        return puppet.world.observe().in_basket

    assert replay(1, place)
    assert sum(replay(seed) for seed in range(1, 21)) <= 4


def test_a_seed_fixes_the_positions():
    first, again, other = (Puppet(seed).world.observe().tomato_m for seed in (3, 3, 4))
    assert first == again != other


@pytest.mark.parametrize("position_m", [(1, 2), (600, 0, 300), (0.6, 0, -0.1), (math.nan, 0, 0.3)])
def test_an_impossible_tomato_position_is_refused(position_m):
    with pytest.raises(Refusal, match="cannot hang"):
        Puppet().world.place_tomato(position_m)


@pytest.mark.parametrize("variant", ["B", "6F"])
def test_the_arm_has_the_controllers_kinematics(variant):
    joints_deg = (10, 20, 30, 40, 50, 60, 70)
    seen = Puppet(variant=variant, home_deg=joints_deg).world.observe().arms["right"]
    flange = rm75_wire.waypoint(np.radians(joints_deg), variant)
    axis = np.zeros(3)
    mujoco.mju_rotVecQuat(axis, np.array([0, 0, 0.16]), np.array(flange["quat"]) / 1e6)
    assert seen.tcp_m == pytest.approx(np.array(flange["position"]) / 1e6 + axis, abs=1e-5)


def test_the_cr5_has_its_controllers_kinematics():
    joints_deg = (10, 20, 30, 40, 50, 60)
    seen = Cr5Puppet(home_deg=joints_deg).world.observe().arms["right"]
    assert seen.tcp_m == pytest.approx((cr5_kinematics.flange(np.radians(joints_deg)) @ (0, 0, 0.16, 1))[:3], abs=1e-5)
