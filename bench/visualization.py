"""What the visualization process costs, with and without a listener: `./run python bench/visualization.py`."""

import sys
import time
from pathlib import Path

from tf2_msgs.msg import TFMessage

from act_lifecycle.interfaces import qos

sys.path.append(str(Path(__file__).parents[1] / "test" / "support"))
from isolation import wait_for
from sim_rig import SimRig

WINDOW_S = 8.0


def cpu_s(process):
    return sum(process.cpu_times()[:2])


def core_percent(process):
    before_s = cpu_s(process)
    time.sleep(WINDOW_S)
    return 100 * (cpu_s(process) - before_s) / WINDOW_S


def main():
    with SimRig() as rig:
        static = rig.act_up("--mock").peer.collect(TFMessage, "/tf_static", qos.LATCHED_READER)
        wait_for(lambda: static, "/tf_static", 60)
        process = rig.process("act_tools.visualization")
        rows = [f"start: {cpu_s(process):.2f} s of CPU"]
        rows.append(f"no listener: {core_percent(process):.1f}% of a core")
        tf = rig.peer.collect(TFMessage, "/tf", 100)
        wait_for(lambda: tf, "/tf", 60)
        tf.clear()
        rows.append(f"listener on /tf: {core_percent(process):.1f}% of a core, {len(tf) / WINDOW_S:.0f} Hz")
        memory = process.memory_full_info()
        rows.append(f"memory: {memory.rss / 1e6:.0f} MB resident, {memory.uss / 1e6:.0f} MB not shared")
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
