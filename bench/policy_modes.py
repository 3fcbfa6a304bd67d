"""Actions a second, and steps at chunk seams, for `act policy`'s modes on the simulated rig.

The server takes 60 ms. It sees only the state, and answers with the next 10 points of a circle in the first two
joints, each chunk shifted by its own random offset, as a sampled policy's chunks disagree.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test" / "support"))

from act_lifecycle.dds import use_loopback
from scripted_policy import HORIZON, ScriptedPolicy, read_steps, start_act_policy
from sim_rig import SimRig

RADIUS_RAD = 0.15
TURN_PER_STEP_RAD = 0.05
LEAD_STEPS = 2  # a recorded action is ahead of its state by the arm's lag
DISAGREEMENT_RAD = 0.004
CASES = {
    "serial": ("--mode", "serial"),
    "overlap": ("--mode", "overlap"),
    "overlap, no cross-fade": ("--mode", "overlap", "--crossfade-steps", "0"),
}


def circling(home, inference_s, seed):
    random, centre = np.random.default_rng(seed), home[:2] - (0, RADIUS_RAD)

    def answer(_number, state):
        due_s = time.monotonic() + inference_s
        phases = np.arctan2(*(state[:2] - centre)) + TURN_PER_STEP_RAD * (LEAD_STEPS + np.arange(HORIZON))
        actions = np.tile(home, (HORIZON, 1))
        actions[:, :2] = centre + RADIUS_RAD * np.column_stack([np.sin(phases), np.cos(phases)])
        actions[:, :2] += random.normal(0, DISAGREEMENT_RAD, 2)
        time.sleep(max(due_s - time.monotonic(), 0))
        return {"actions": actions}

    return answer


def measure(rig, home, options, arguments):
    answer = circling(home, arguments.inference_ms / 1e3, arguments.seed)
    with tempfile.TemporaryDirectory() as out, ScriptedPolicy(answer) as server, rig.samples() as samples:
        command = start_act_policy(rig, server, *options, "--max-steps", arguments.steps, "--out", out)
        shown = command.communicate(timeout=600)[0]
        if command.returncode:
            sys.exit(shown)
        steps = read_steps(Path(out))
    due_ns = steps["due_monotonic_ns"]
    # The log says what was scheduled. Teleop's samples say whether it came in time.
    driven = [each for each in samples if due_ns[0] < each.control_monotonic_ns < due_ns[-1]]
    asked = np.array([(each.tcp_raw_target.position.x, each.tcp_raw_target.position.y) for each in driven])
    waiting = np.mean((np.diff(asked, axis=0) == 0).all(axis=1))
    moves_mrad = 1e3 * np.hypot(np.diff(steps["joint1"]), np.diff(steps["joint2"]))
    seams = np.diff(steps["chunk"]) > 0
    return (
        f"{(len(due_ns) - 1) * 1e9 / (due_ns[-1] - due_ns[0]):.2f}",
        f"{waiting:.1%}",
        *(f"{np.mean(moves_mrad[where]):.1f} / {np.max(moves_mrad[where]):.1f}" for where in (seams, ~seams)),
        *(f"{np.median(steps[name]):.0f}" for name in ("inference_ms", "image_age_ms", "state_age_ms")),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=450)
    parser.add_argument("--inference-ms", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    use_loopback()
    with SimRig() as rig:
        rig.act_up("--sim").attach()
        with rig.samples() as samples:
            home = np.array([*samples[0].q_actual, 1.0])
        rows = [(name, *measure(rig, home, options, arguments)) for name, options in CASES.items()]
    print("| Mode | Actions/s | Cycles waiting | Seam step, mrad mean / max | In-chunk | Reply ms | Image | State |")
    for row in rows:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
