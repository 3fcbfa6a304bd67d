"""`python -m xr_rm_sim.server --settings FILE.json` runs the simulator until SIGINT or SIGTERM."""

import argparse
import gc
import json
import os
import signal
import sys
import threading
from pathlib import Path

from act_lifecycle.errors import Refusal
from act_lifecycle.settings import validate
from xr_rm_sim.settings import SimSettings


def main() -> int:
    stopping = threading.Event()
    for signum in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signum, lambda *_: stopping.set())
    parser = argparse.ArgumentParser(prog="python -m xr_rm_sim.server", description="Run the simulated rig.")
    parser.add_argument("--settings", type=Path, required=True, metavar="FILE.json", help="SimSettings, as JSON")
    try:
        _run(_load(parser.parse_args().settings), stopping)
    except Refusal as refusal:
        print(f"simulator: {refusal}", file=sys.stderr)
        return 1
    return 0


def _load(path: Path) -> SimSettings:
    try:
        return validate(SimSettings, json.loads(path.read_bytes()))
    except (OSError, ValueError, Refusal) as error:
        raise Refusal(f"{path}: {error}") from error


def _run(settings: SimSettings, stopping: threading.Event) -> None:
    # Read when MuJoCo loads. Drawing on the calling thread keeps it to one core.
    os.environ.update(MUJOCO_GL="osmesa", PYOPENGL_PLATFORM="osmesa", LP_NUM_THREADS="0")
    from xr_rm_sim.simulator import Simulator

    simulator = Simulator(settings)
    # Neither a full collection nor a busy thread may hold up joint feedback.
    gc.freeze()
    sys.setswitchinterval(0.001)
    simulator.run(stopping)


if __name__ == "__main__":
    sys.exit(main())
