"""The simulated RealMan RM75."""

from xr_rm_sim.robots.description import ControllerOptions, SimRobot
from xr_rm_sim.robots.rm75.controller import Rm75Controller
from xr_rm_sim.robots.rm75.shapes import add_wrist_camera, draw_links
from xr_rm_sim.robots.servo import Plant
from xr_rm_teleop.robots.rm75.model import known_variant, rm75_urdf


def _make_controller(options: ControllerOptions, plant: Plant) -> Rm75Controller:
    return Rm75Controller(
        options.home_deg,
        port=options.port,
        generation=options.generation,
        variant=options.variant,
        lag_s=options.lag_s,
        plant=plant,
    )


RM75 = SimRobot(
    name="rm75",
    home_deg=(0, 15, 0, 120, 0, -45, 0),
    urdf=rm75_urdf,
    make_controller=_make_controller,
    draw_links=draw_links,
    add_wrist_camera=add_wrist_camera,
    check_variant=known_variant,
)
