"""Takes every managed node of a simulated rig from configure to cleanup, again and again. Exits 1 on a leak."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

from sim_rig import CAMERAS, RECORDER, SimRig

SETTLING_ROUNDS = 10
# One frame is 0.9 MB, so this is far below one leaked frame a round.
MEMORY_LIMIT_MB = 10


def leak_over(rounds):
    """The container's threads, descriptors and MB before and after, each taken with every node unconfigured."""
    with SimRig(cameras={name: {"warm_up_s": 0.5} for name in CAMERAS}) as rig, ThreadPoolExecutor() as threads:
        rig.act_up("--sim").attach()
        container, readings = rig.process("act_lifecycle.container"), []

        def step(names, *transitions):
            for transition in transitions:
                assert all(threads.map(rig.peer.transition, names, [transition] * len(names))), transition

        for number in range(SETTLING_ROUNDS + rounds + 1):
            step([RECORDER], "deactivate", "cleanup")
            step(CAMERAS, "deactivate", "cleanup")
            if number in (SETTLING_ROUNDS, SETTLING_ROUNDS + rounds):
                readings.append((container.num_threads(), container.num_fds(), container.memory_info().rss / 1e6))
            step(CAMERAS, "configure", "activate")
            step([RECORDER], "configure", "activate")
        return readings


if __name__ == "__main__":
    # Otherwise the allocator keeps freed frames, and the reading wanders by 50 MB with nothing leaked.
    os.environ["MALLOC_MMAP_THRESHOLD_"] = str(128 * 1024)
    before, after = leak_over(int(sys.argv[1]) if sys.argv[1:] else 100)
    for name, *values in zip(("threads", "descriptors", "MB"), before, after, strict=True):
        print("{}: {:.0f} before, {:.0f} after".format(name, *values))
    sys.exit(after[0] > before[0] or after[1] > before[1] or after[2] - before[2] > MEMORY_LIMIT_MB)
