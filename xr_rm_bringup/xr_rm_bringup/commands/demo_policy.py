"""The end of `act demo --policy`: serve the new episodes, and let `act policy` pick with them."""

import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from act_dataset.finding import DataError
from act_lifecycle.errors import Refusal
from act_policy_lifecycle.serving.reference.policy import ReferencePolicy, read_demonstrations
from act_policy_lifecycle.serving.server import serving
from xr_rm_bringup.processes.launcher import say
from xr_rm_sim.client import SimClient

MIN_EPISODES = 8
"""Each camera must see the whole tomato in six, and the fingers hide some from the wrist."""
_MAX_STEPS = 600
_DEADLINE_S = 120.0


def pick(episodes: Sequence[Path], simulator: SimClient, stopped: threading.Event) -> bool:
    """Whether the tomato ended in the basket. The simulator's state only judges that; the policy never sees it."""
    try:
        policy = ReferencePolicy(read_demonstrations(episodes))
    except DataError as error:
        raise Refusal(str(error)) from error
    before = simulator.observe()
    with serving(policy) as port:
        say(f"serving {policy.metadata['policy']}; the new tomato is at {[round(x, 3) for x in before.tomato_m]} m")
        command = [sys.executable, "-m", "xr_rm_bringup.cli", "policy", f"--port={port}", f"--max-steps={_MAX_STEPS}"]
        deadline_s = time.monotonic() + _DEADLINE_S
        # Away from the terminal, whose mode it could not restore once killed.
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True) as child:
            while child.poll() is None:
                if stopped.wait(0.1) or time.monotonic() > deadline_s:
                    child.kill()  # teleop ends a run whose heartbeat has stopped
                    raise Refusal(f"`act policy` had not finished; it has {_DEADLINE_S:g} s")
    if child.returncode:
        raise Refusal(f"`act policy` ended with status {child.returncode}; see its message above")
    return simulator.observe().tomatoes_in_basket > before.tomatoes_in_basket
