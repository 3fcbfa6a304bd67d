"""Breaks a camera of a simulated rig mid-episode and times the way down and back up. Exits 1 past a limit."""

import statistics
import sys
import time

from isolation import wait_for
from sim_rig import CAMERAS, RECORDER, SimRig

WARM_UP_S = 5.0
DOWN_LIMIT_S, UP_LIMIT_S = 0.5, 2.0
FAULTS = {
    "unplugged": lambda sim, camera: sim.inject_camera(camera, unplugged=True),
    "silent": lambda sim, camera: sim.inject_camera(camera, silent=True),
    "15 fps": lambda sim, camera: sim.inject_camera(camera, fps=15),
    "counter restart": lambda sim, camera: sim.restart_counter(camera),
}


def measure(rig, camera, inject):
    """Seconds from injected to detected, from detected to inactive, and from warm to active."""

    def reported_s(name, condition):
        """When the node itself stamped its first such heartbeat."""

        def first():
            changes = rig.peer.changes.copy()
            return next((health for _, health in changes if health.node == name and condition(health)), None)

        stamp = wait_for(first, f"a change in {name}", 60).header.stamp
        return stamp.sec + stamp.nanosec / 1e9

    def working(health):
        return health.state == "active" and not health.fault

    rig.wait_until_idle()
    rig.start_episode()
    rig.sway(0.6)
    rig.peer.changes.clear()
    injected_s = time.time()
    inject(rig.sim, camera)
    detected_s = reported_s(camera, lambda health: health.fault)
    inactive_s = reported_s(RECORDER, lambda health: health.state == "inactive")
    rig.operator.release()
    rig.sim.clear_faults()
    warm_s, active_s = reported_s(camera, working), reported_s(RECORDER, working)
    for path in (rig.task_folder / "rejected").glob("*.hdf5"):
        path.unlink()
    return detected_s - injected_s, inactive_s - detected_s, active_s - warm_s


def main(rounds):
    with SimRig(cameras={name: {"warm_up_s": WARM_UP_S} for name in CAMERAS}) as rig:
        rig.act_up("--sim").attach()
        times_s = {
            fault: [measure(rig, CAMERAS[number % 2], inject) for number in range(rounds)]
            for fault, inject in FAULTS.items()
        }
    print(f"Median / worst of {rounds}, in ms: injected to detected | detected to inactive | warm to active")
    for fault, rows in times_s.items():
        cells = (
            f"{statistics.median(column) * 1e3:.0f} / {max(column) * 1e3:.0f}" for column in zip(*rows, strict=True)
        )
        print(f"{fault}: {' | '.join(cells)}")
    return any(down_s > DOWN_LIMIT_S or up_s > UP_LIMIT_S for rows in times_s.values() for _, down_s, up_s in rows)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 3))
