"""Episodes that start away from where the first ones did."""

from collections.abc import Iterator, Sequence

import numpy as np

from act_dataset.finding import Finding
from act_dataset.robots import Robot
from act_dataset.rotations import Vector

LIMIT_DEG, LIMIT_MM = 2.0, 10.0
_FIRST_EPISODES = 5


def pose_drifts(robot: Robot, starts: Sequence[tuple[str, Vector]]) -> Iterator[tuple[str, Finding]]:
    """Episodes (name, first state), oldest first. A run of episodes that start alike is reported once, at its first."""
    dims = list(robot.arm_dims)
    units = np.array(robot.units)[dims]
    limits = np.where(units == "mm", LIMIT_MM, LIMIT_DEG)

    def offsets(state: Vector, origin: Vector) -> Vector:
        change = (state - origin)[dims] * np.where(units == "rad", 180 / np.pi, 1)
        return np.where(units == "deg", (change + 180) % 360 - 180, change)

    def distance(state: Vector, origin: Vector) -> float:
        """The largest offset, as a multiple of its limit."""
        return float(np.abs(offsets(state, origin) / limits).max())

    # The most typical of the first few, so that one odd first episode does not make all the others look drifted.
    first = starts[:_FIRST_EPISODES]
    usual_name, usual = min(first, key=lambda start: sum(distance(start[1], other) for _, other in first))
    runs: list[list[int]] = []
    for index, (_, state) in enumerate(starts):
        if distance(state, usual) <= 1:
            continue
        if runs and runs[-1][-1] == index - 1 and distance(state, starts[runs[-1][0]][1]) <= 1:
            runs[-1].append(index)
        else:
            runs.append([index])
    for run in runs:
        name, state = starts[run[0]]
        change = offsets(state, usual)
        worst = int(np.abs(change / limits).argmax())
        size = f"{change[worst]:+.1f}{' mm' if units[worst] == 'mm' else '°'}"
        detail = f"{robot.state_names[dims[worst]]} starts {size} from {usual_name}, limit {limits[worst]:g}"
        lasting = f"; {len(run)} episodes start there, up to {starts[run[-1]][0]}" if len(run) > 1 else ""
        yield name, Finding("start_pose_drifted", detail + lasting)
