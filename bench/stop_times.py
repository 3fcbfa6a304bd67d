"""How soon teleop ends a run after each event at its command's terminal. From then on the arm brakes.

./run env PYTHONPATH=test/support python bench/stop_times.py replay|policy|start [ROUNDS]
"""

import contextlib
import io
import statistics
import sys
from functools import partial

from sim_rig import SimRig
from stopped_runs import record_reach, stopped_policy, stopped_replay
from terminal import STOPS


def main(kind: str, rounds: int) -> None:
    delays_ms: dict[str, list[float]] = {name: [] for name in STOPS}
    with contextlib.redirect_stdout(io.StringIO()), SimRig() as rig:
        rig.act_up("--sim").attach()
        if kind == "replay":
            stop = partial(stopped_replay, rig, record_reach(rig), rig.folder)
        else:
            stop = partial(stopped_policy, rig, rig.folder, on_the_way=kind == "start")
        for name in list(STOPS) * rounds:
            with stop(name) as (_terminal, _end, delay_s):
                delays_ms[name].append(1000 * delay_s)
    for name, values in delays_ms.items():
        print(f"{name:30} median {statistics.median(values):4.0f} ms, worst {max(values):4.0f} ms")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1)
