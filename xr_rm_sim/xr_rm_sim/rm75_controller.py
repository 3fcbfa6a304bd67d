"""The public name of the emulated RM75 controller, for users' own tests."""

from xr_rm_sim.robots.rm75.controller import Rm75Controller

__all__ = ["Rm75Controller"]
