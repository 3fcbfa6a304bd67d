"""Sleeps to 90 Hz deadlines until its input closes, then prints when it woke: the best that the machine allows."""

import select
import sys
import time

PERIOD_NS = round(1e9 / 90)

if __name__ == "__main__":
    woke_ns, deadline_ns = [], time.monotonic_ns()
    while not select.select([sys.stdin], [], [], 0)[0]:
        deadline_ns += PERIOD_NS
        time.sleep(max(deadline_ns - time.monotonic_ns(), 0) / 1e9)
        woke_ns.append(time.monotonic_ns())
    print(*woke_ns)
