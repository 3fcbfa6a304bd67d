"""A whole simulated rig, driven through the real PICO SDK."""

import time

import h5py
import numpy as np

from isolation import wait_for
from pico_service import PicoService
from sim_rig import SimRig

INPUT_TIMEOUT_NS = 200_000_000


def test_values_that_freeze_with_grip_held_hold_the_arm_and_pause_the_episode():
    with PicoService() as pico, SimRig(bridge={"enabled": True, "service_port": pico.port}) as rig:
        rig.act_up("--sim").attach()
        rig.operator.pause()  # the headset drives, not the script

        def hold(key, value):
            pico.right[key] = value
            time.sleep(0.2)

        def press_b():
            hold("secondaryButton", True)
            hold("secondaryButton", False)

        def drive(speed_m_s):
            hold("grip", 1.0)
            pico.speed_m_s = speed_m_s
            time.sleep(1.2)

        def targets(since_ns):
            return rig.sim.received("movej_canfd", since_ns=since_ns)

        wait_for(lambda: pico.sent > 90, "the SDK to connect")
        time.sleep(0.5)
        rig.status.skip_unread()
        press_b()
        assert rig.status.wait_for("ARMED", "IDLE:") == "ARMED"
        drive(0.04)

        # The SDK's timestamp goes on, while its pose and its Grip stay as they were. The hand moves on unseen.
        pico.controller_tracking, frozen_ns = False, time.monotonic_ns()
        time.sleep(1)
        pico.right["pose"][1] += 0.08  # too little to count as a tracking fault
        pico.controller_tracking = True
        time.sleep(0.7)
        before = targets(0)
        before_deg = np.array([target.joints_deg for target in before])
        assert np.abs(before_deg[-1] - before_deg[0]).max() > 2
        assert frozen_ns < before[-1].time_ns < frozen_ns + INPUT_TIMEOUT_NS, "it held, and the return moved nothing"
        assert rig.status.current.startswith("RECORDING")

        pico.speed_m_s, again_ns = 0.0, time.monotonic_ns()
        hold("grip", 0.0)
        drive(-0.04)
        pico.speed_m_s = 0.0
        hold("grip", 0.0)
        after_deg = np.array([target.joints_deg for target in targets(again_ns)])
        assert np.abs(after_deg[:10] - before_deg[-1]).max() < 0.05, "it goes on from where it held"
        assert np.abs(after_deg[-1] - after_deg[0]).max() > 2

        press_b()
        verdict, _, path = rig.status.wait_for("SAVED", "REJECTED").partition(": ")
        assert verdict == "SAVED", path
        with h5py.File(path) as file:
            cycle_ns, action = file["debug/timestamps/control_monotonic_ns"][:], file["action"][:, :7]
        paused = (cycle_ns > frozen_ns + INPUT_TIMEOUT_NS) & (cycle_ns < again_ns)
        assert paused.sum() > 30 and cycle_ns[-1] > again_ns + 1e9
        assert np.abs(np.degrees(action[paused]) - before_deg[-1]).max() < 0.0011

        bridge = rig.process("xrobotoolkit_to_udp_bridge")
        with rig.samples() as samples:
            bridge.kill()
            wait_for(lambda: samples[-1].right_input_age_s > 0.2, "the input to be lost")
            wait_for(lambda: samples[-1].right_input_age_s < 0.1, "a new bridge")
        assert rig.interrupt() == 0
