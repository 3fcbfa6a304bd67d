import time

import numpy as np

from isolation import wait_for
from sim_rig import SimRig
from xr_rm_sim.operator.hands import Hands

NATIVE_LIBRARIES = ("Robotic_Arm", "realsense", "h5py", "hdf5", "xrobotoolkit", "mujoco")


def test_the_mock_rig_moves_both_arms_and_loads_no_vendor_sdk_and_no_hdf5():
    with SimRig() as rig:
        rig.act_up("--mock", "--arm", "both")
        with rig.samples("left") as left, rig.samples("right") as right, Hands(rig.udp_port) as hands:
            for side, moving, resting in (("left", left, right), ("right", right, left)):
                wait_for(lambda: moving[-1].right_input_age_s < 0.1, "packets to reach teleop")  # noqa: B023
                start_m, rest = moving[-1].tcp_current.position.z, np.array(resting[-1].q_actual)
                hands.grip(side)
                hands.move((0, 0, 0.05), 0.5, hand=side)
                hands.rest(0.3)
                hands.release(side)
                # The samples reach this process late on a busy machine, so wait for one from after the move.
                rested_ns = time.monotonic_ns() + 200_000_000
                wait_for(lambda: moving[-1].control_monotonic_ns > rested_ns, "a later sample")  # noqa: B023
                assert abs(moving[-1].tcp_current.position.z - start_m - 0.05) < 0.002
                assert np.abs(resting[-1].q_actual - rest).max() < 1e-9

        teleop = rig.process("right_arm_teleop")
        processes = [teleop.parent(), *teleop.parent().children()]
        assert len(processes) == 6  # the launcher, its log relay, the receiver, two teleops and the visualization
        loaded = {mapping.path for process in processes for mapping in process.memory_maps()}
        assert any("placo" in path for path in loaded)
        assert [path for path in loaded if any(name in path for name in NATIVE_LIBRARIES)] == []

        assert rig.interrupt() == 0
        assert not any(process.is_running() for process in processes)
