"""The public name of the emulated CR5 controller, for users' own tests."""

from xr_rm_sim.robots.cr5.controller import Cr5Controller

__all__ = ["Cr5Controller"]
