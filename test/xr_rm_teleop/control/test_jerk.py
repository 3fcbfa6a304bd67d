import math

import numpy as np
import pytest

from act_lifecycle.errors import Refusal
from cr5_teleop import CR5
from run_owner import Owner
from teleop_bench import HOME_DEG, RIG, Bench, rig_settings
from xr_rm_teleop.control.limiter import Limiter


def followed(goals_rad):
    """The first joint's commands, for goals that turn it alone."""
    bench, home = Bench(), np.radians(HOME_DEG)
    limiter = Limiter(bench.settings, bench.kinematics)
    limiter.place(home)
    return np.array([limiter.toward(home + goal * np.eye(7)[0]).q[0] for goal in goals_rad])


def test_a_slow_motion_is_delayed_by_one_cycle():
    goals = 0.05 * (1 - np.cos(np.arange(200) / 45))
    assert followed(goals)[1:] == pytest.approx(goals[:-1], abs=1e-5)


def test_small_noise_is_made_smaller():
    goals = np.random.default_rng(0).normal(0, 5e-5, 300)
    commands = followed(goals)
    assert commands.std() < 0.7 * goals.std()
    assert np.diff(commands, 3).std() < 0.3 * np.diff(goals, 3).std()


def test_a_far_goal_is_reached_exactly_and_never_passed():
    commands = followed([0.3] * 90)
    assert commands[-1] == pytest.approx(0.3, abs=1e-12) and np.diff(commands).min() > -1e-12


@pytest.mark.parametrize("robot", [{"home_deg": HOME_DEG}, CR5], ids=["rm75", "cr5"])
@pytest.mark.parametrize("jerk_deg_s3", [12_000, 25_000, None])
def test_a_run_that_jumps_back_and_forth_and_then_homing_keep_to_the_jerk_limit(robot, jerk_deg_s3):
    bench = Bench(robot["home_deg"], **robot | {"limits": RIG["limits"] | {"joint_jerk_deg_s3": jerk_deg_s3}})
    owner, home = Owner(bench), np.radians(robot["home_deg"])
    owner.send([home + math.radians(6) * (1 - index // 3 % 2 * 1.5) * np.eye(len(home))[0] for index in range(27)])
    owner.wait(1.2)
    owner.runs.finish("done")
    bench.hold(0.5)
    bench.press("primary")
    bench.hold(1)
    assert bench.said[-1] == "home"
    bench.assert_within_limits()
    q_deg = np.degrees([outcome.q_target for outcome in bench.outcomes])
    reached = np.abs(np.diff(q_deg, 3, axis=0)).max() * bench.rate_hz**3
    assert 0.5 < reached / (jerk_deg_s3 or 36_000) < 1 + 1e-6


def test_a_jerk_limit_that_would_delay_braking_is_refused():
    with pytest.raises(Refusal, match=r"joint_jerk_deg_s3 is 500, .* raise it to 6000 or more"):
        rig_settings(limits={"joint_jerk_deg_s3": 500})
