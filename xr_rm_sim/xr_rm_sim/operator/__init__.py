"""The scripted operator."""

from xr_rm_sim.operator.scripted import ScriptedOperator

__all__ = ["ScriptedOperator"]
