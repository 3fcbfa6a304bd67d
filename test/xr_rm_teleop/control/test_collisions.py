"""The whole arm stays clear. Every distance here is MuJoCo's, between the simulator's shapes."""

import math

import numpy as np
import pytest

from act_lifecycle.interfaces.codes import Source
from act_lifecycle.settings import BadSetting
from arm_geometry import ArmGeometry
from teleop_bench import Bench, headset, rig_settings
from xr_rm_teleop.control.collisions.avoidance import SLIDE_M, Avoidance
from xr_rm_teleop.control.collisions.obstacles import ObstacleField
from xr_rm_teleop.control.collisions.settings import MAX_OBSTACLES, Obstacle
from xr_rm_teleop.control.runs.action_queue import JOINTS, Chunk
from xr_rm_teleop.control.runs.rules import Open

MARGIN_M = 0.01
TOOL_M = 0.16
HOMES_DEG = {"rm75": [0, 15, 0, 100, 0, 30, 0], "cr5": [25.1, 18.0, -121.5, 55.7, 72.6, -71.7]}
FLOOR = {"shape": "plane", "point_m": [0, 0, 0], "normal": [0, 0, 1]}
WALL = {"shape": "box", "centre_m": [0.3, 0.25, 0.4], "size_m": [1.2, 0.1, 0.8]}
POST = {"shape": "cylinder", "centre_m": [0.35, 0.2, 0.5], "radius_m": 0.02, "length_m": 1}
# As the simulator draws them, which leaves the least room for a mistake. It draws none on the CR5.
CAMERAS = {
    "rm75": {"camera_centre_m": [-0.053, 0, TOOL_M - 0.079], "camera_radius_m": 0.041},
    "cr5": {"camera_radius_m": 0},
}
FAST = {
    "tcp_speed_m_s": 1.0,
    "tcp_angular_speed_deg_s": 180,
    "joint_speed_deg_s": 150,
    "joint_acceleration_deg_s2": 900,
    "homing_speed_deg_s": 90,
}


def rig(robot="rm75", obstacles=None, start_deg=None, **changes):
    """A bench with the box's floor at 2 cm, and its geometry in MuJoCo."""
    values = {
        "robot": robot,
        "variant": "B" if robot == "rm75" else "",
        "home_deg": HOMES_DEG[robot],
        "tool_length_m": TOOL_M,
        "workspace": {"min_m": [-1.2, -1.2, 0.02], "max_m": [1.2, 1.2, 1.4]},
        "obstacles": obstacles or {},
        "collisions": CAMERAS[robot],
    }
    bench = Bench(start_deg or HOMES_DEG[robot], **values | changes)
    bench.hold(0.05)
    return bench, ArmGeometry(robot, TOOL_M, {"floor": FLOOR} | (obstacles or {}))


def nearest_m(bench, geometry, to="obstacles"):
    return min(geometry.distance_m(command.q, to) for command in bench.arm.received)


def open_run(bench, source):
    bench.hold(0.3, grip=False)
    bench.cycle.arbiter.runs.request_queue.put(request := Open(source, JOINTS, np.zeros(0)))
    bench.hold()
    return request.run_id.result(0)


def send_joints(bench, run_id, target, seconds):
    """`target` is called in each cycle."""
    for _ in range(round(seconds * bench.rate_hz)):
        for chunk in (joint_chunk(run_id, [], []), joint_chunk(run_id, [bench.now_ns], target())):
            bench.cycle.arbiter.runs.request_queue.put(chunk)
        bench.hold()


def joint_chunk(run_id, times_ns, q):
    return Chunk(run_id, JOINTS, np.array(times_ns, np.int64), np.array(q, float), np.ones(len(times_ns)))


def random_obstacles(robot, random):
    """Each is clear of the arm at home, and within 8 cm of it."""
    obstacles, body = {}, rig(robot)[0].cycle.limiter.avoidance.model.body
    centres_m = body.centres_m(body.frames(np.radians(HOMES_DEG[robot])))
    while len(obstacles) < 3:
        away = random.normal(size=3)
        place = (random.choice(centres_m) + away / np.linalg.norm(away) * random.uniform(0.1, 0.3)).tolist()
        solid = {"centre_m": place, "rpy_deg": random.uniform(-180, 180, 3).tolist()}
        obstacle = [
            {"shape": "box", "size_m": random.uniform(0.005, 0.3, 3).tolist(), **solid},
            {
                "shape": "cylinder",
                "radius_m": random.uniform(0.003, 0.08),
                "length_m": random.uniform(0.02, 0.8),
                **solid,
            },
            {"shape": "plane", "point_m": place, "normal": (-away).tolist()},
        ][random.choice(3, p=(0.4, 0.4, 0.2))]
        if 0.015 < (ObstacleField({"": Obstacle(**obstacle)}).distances_m(centres_m) - body.radii_m).min() < 0.08:
            obstacles[f"number{len(obstacles)}"] = obstacle
    return obstacles


def drive_at_random(robot, seed):
    """The least distances that the hand, a policy's joint targets and homing bring about."""
    random = np.random.default_rng(seed)
    limits = FAST | {"joint_acceleration_deg_s2": random.choice([300, 900, 3000]).item()}
    collisions = {} if seed % 2 else CAMERAS[robot]
    bench, geometry = rig(robot, random_obstacles(robot, random), limits=limits, collisions=collisions)
    for _ in range(2):
        bench.press("grip")
        for _ in range(3):
            bench.move(0.5, random.normal(0, 0.2, 3), random.normal(0, 0.6, 3))
        run_id = open_run(bench, Source.POLICY)
        for _ in range(2):
            lead = random.uniform(-0.3, 0.3, len(bench.arm.q))
            send_joints(bench, run_id, lambda lead=lead: bench.arm.q + lead, 0.7)
        bench.press("primary")  # ends the run
        bench.hold(0.6)
        bench.press("primary")
        bench.hold(0.5)
    bench.assert_within_limits()
    return nearest_m(bench, geometry), nearest_m(bench, geometry, "itself"), bench


@pytest.mark.parametrize("robot", HOMES_DEG)
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 9))])
def test_no_command_brings_a_link_within_its_margin(robot, seed):
    to_obstacles_m, to_itself_m, bench = drive_at_random(robot, seed)
    assert to_obstacles_m >= MARGIN_M and to_itself_m >= MARGIN_M
    assert bench.has_said("held back")


@pytest.mark.parametrize("robot", HOMES_DEG)
def test_the_same_inputs_collide_without_the_avoidance(robot, monkeypatch):
    monkeypatch.setattr(Avoidance, "constraints", lambda *_: None)
    monkeypatch.setattr(Avoidance, "slide", lambda _self, _q, goal: goal)
    monkeypatch.setattr(Avoidance, "allows", lambda *_: True)
    assert drive_at_random(robot, 0)[0] < 0


@pytest.mark.parametrize("robot", HOMES_DEG)
def test_the_check_of_each_step_is_enough_without_sliding(robot, monkeypatch):
    monkeypatch.setattr(Avoidance, "constraints", lambda *_: None)
    monkeypatch.setattr(Avoidance, "slide", lambda _self, _q, goal: goal)
    assert min(drive_at_random(robot, 0)[:2]) >= MARGIN_M


@pytest.mark.parametrize("surface", [None, False])
def test_pitching_the_tool_up_keeps_the_wrist_above_the_table(surface):
    bench, geometry = rig(collisions={"mounting_surface": surface})
    bench.press("grip")
    bench.move(2, headset(forward=0.2, up=-0.4))
    bench.move(2.5, headset(up=-0.1), turn=headset(left=-1.6))
    if surface is None:
        assert nearest_m(bench, geometry) >= MARGIN_M
        assert bench.outcomes[-1].obstacle.endswith("is at the mounting surface")
    else:
        assert nearest_m(bench, geometry) < -0.03


def test_a_workspace_that_reaches_below_the_base_has_no_mounting_surface():
    bench, _ = rig(workspace={"min_m": [-1, -1, -0.3], "max_m": [1, 1, 1]})
    bench.press("grip")
    bench.move(2, headset(up=-0.35))
    assert bench.tcp.position[2] < -0.05


@pytest.mark.parametrize("robot", HOMES_DEG)
def test_the_arm_slides_along_a_wall_and_names_it(robot):
    bench, geometry = rig(robot, {"fence": WALL | {"centre_m": [0.3, 0.35, 0.4]}})
    bench.press("grip")
    bench.move(2, headset(left=0.4))
    before = bench.tcp.position
    outcomes = bench.move(1, headset(left=0.05, up=0.15))
    assert bench.tcp.position[2] - before[2] > 0.8 * 0.15
    assert all(outcome.obstacle.endswith("is at obstacle fence") and outcome.target_clamped for outcome in outcomes)
    assert MARGIN_M <= nearest_m(bench, geometry) < 0.05
    assert bench.has_said("held back: the ") and sum("held back" in line for line in bench.said) <= 2
    assert not bench.move(1.5, headset(left=-0.15))[-1].obstacle


@pytest.mark.parametrize("robot", HOMES_DEG)
def test_a_policy_cannot_fold_the_arm_into_itself(robot):
    bench, geometry = rig(robot, collisions={"mounting_surface": False}, limits=FAST)
    folded = np.radians({"rm75": [0, 15, 0, 134, 0, 127, 0], "cr5": [25, 18, -155, -40, 90, -70]}[robot])
    assert geometry.distance_m(folded, "itself") < 0
    send_joints(
        bench, open_run(bench, Source.POLICY), lambda: bench.arm.q + np.clip(folded - bench.arm.q, -0.3, 0.3), 2
    )
    assert nearest_m(bench, geometry, "itself") >= MARGIN_M and bench.has_said("held back")


@pytest.mark.parametrize("depth_m", [0.0, 0.04])
def test_an_arm_that_starts_too_near_moves_away_but_no_further_in(depth_m):
    bench, geometry = rig(
        obstacles={"fence": WALL | {"centre_m": [0.7, 0.115 - depth_m, 0.2], "size_m": [0.7, 0.1, 0.5]}}
    )
    start = bench.kinematics.forward(bench.arm.q).position
    assert geometry.distance_m(bench.arm.q) < MARGIN_M
    bench.press("grip")
    bench.move(0.5, headset(left=0.05))
    assert nearest_m(bench, geometry) > geometry.distance_m(np.radians(HOMES_DEG["rm75"])) - MARGIN_M
    bench.move(1.5, headset(left=-0.25))
    assert bench.tcp.position[1] < start[1] - 0.2
    bench.arm.received.clear()
    bench.move(1.5, headset(left=0.25))
    assert nearest_m(bench, geometry) >= MARGIN_M


def test_repeated_faults_do_not_let_a_sagging_arm_creep_in():
    bench, _ = rig(obstacles={"fence": WALL})
    bench.arm.sag_rad = np.radians([0.3, 0, 0, 0, 0, 0, 0])  # toward the fence, by about 2 mm
    model = bench.cycle.limiter.avoidance.model
    bench.press("grip")
    bench.move(1.5, headset(left=0.25))
    for _ in range(15):
        bench.arm.error = "overload"
        bench.hold(0.2)
        bench.arm.error = ""
        while bench.cycle.guard.fault and len(bench.outcomes) < 5000:
            bench.hold()
        bench.press("grip")
        bench.move(0.3, headset(left=0.02))
    assert bench.cycle.guard.fault_count >= 15
    assert min(model.measure(command.q).gaps_m.min() for command in bench.arm.received) > -2 * SLIDE_M


def test_homing_is_refused_if_a_link_would_meet_an_obstacle():
    bench, _ = rig(obstacles={"post": POST}, start_deg=[70, *HOMES_DEG["rm75"][1:]])
    bench.press("primary")
    bench.hold(0.2)
    assert bench.has_said("would come too near obstacle post; drive") and not bench.arm.received


def test_homing_leaves_an_obstacle_that_the_arm_was_pressed_against():
    bench, _ = rig(obstacles={"fence": WALL})
    bench.press("grip")
    bench.move(1.5, headset(left=0.25))
    bench.hold(0.3, grip=False)
    bench.press("primary")
    bench.hold(2.5)
    assert bench.said[-1] == "home"


def test_a_replay_ends_where_an_obstacle_would_change_its_motion():
    bench, geometry = rig(obstacles={"post": POST})
    start, run_id = bench.arm.q, open_run(bench, Source.REPLAY)
    started_ns = bench.now_ns
    turn = np.eye(7)[0] * math.radians(20)
    send_joints(bench, run_id, lambda: start + turn * (bench.now_ns - started_ns) / 1e9, 1.5)
    assert "is at obstacle post" in bench.cycle.arbiter.runs.end
    assert nearest_m(bench, geometry) >= MARGIN_M


@pytest.mark.parametrize(
    ("obstacles", "words"),
    [
        ({"a": {"shape": "ball"}}, "obstacles.a.shape: got 'ball'"),
        ({"a": {"shape": "box", "centre_m": [0, 0, 0]}}, "add size_m"),
        ({"a": WALL | {"radius_m": 0.1}}, "a box has no radius_m"),
        ({"a": WALL | {"size_m": [300, 20, 20]}}, "less than or equal to 6"),
        ({"a": WALL | {"center_m": [0, 0, 0]}}, "did you mean centre_m"),
        ({"a": FLOOR | {"normal": [0, 0, 0]}}, "normal is not a direction"),
        ({"a.b": WALL}, "the name 'a.b'"),
        ([WALL], "indented"),
        ({f"box{n}": WALL for n in range(MAX_OBSTACLES + 1)}, "limit 16"),
    ],
)
def test_a_wrong_obstacle_is_refused(obstacles, words):
    with pytest.raises(BadSetting, match=words):
        rig_settings(obstacles=obstacles)
