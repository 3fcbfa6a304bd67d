"""The simulated Dobot CR5."""

from xr_rm_sim.robots.cr5.controller import Cr5Controller
from xr_rm_sim.robots.cr5.shapes import draw_links
from xr_rm_sim.robots.description import ControllerOptions, SimRobot
from xr_rm_sim.robots.servo import Plant
from xr_rm_teleop.robots.cr5.model import cr5_urdf


def _make_controller(options: ControllerOptions, plant: Plant) -> Cr5Controller:
    return Cr5Controller(
        options.home_deg,
        port=options.port,
        motion_port=options.motion_port,
        feedback_port=options.feedback_port,
        generation=options.generation,
        servo_replies=options.servo_replies,
        enabled=True,  # Teleop enables an arm only on request, and a simulation has no person to request it.
        lag_s=options.lag_s,
        plant=plant,
    )


CR5 = SimRobot(
    name="cr5",
    home_deg=(25.1, 18.0, -121.5, 55.7, 72.6, -71.7),
    urdf=lambda _variant, tool_length_m: cr5_urdf(tool_length_m),
    make_controller=_make_controller,
    draw_links=draw_links,
)
