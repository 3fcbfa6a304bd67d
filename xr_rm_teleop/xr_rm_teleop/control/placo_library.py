"""Placo, imported so that the process can exit cleanly.

Placo 0.6.5's libraries ask for OctoMap under two names, which pip installs as two files. With both
loaded, one set of globals is freed twice at exit, and the process aborts. The unversioned file
answers to both names if it is loaded first.
"""

import ctypes
from importlib.metadata import distributions

for _wheel in distributions(name="cmeel-octomap"):
    for _name in ("liboctomath.so", "liboctomap.so"):
        ctypes.CDLL(str(_wheel.locate_file(f"cmeel.prefix/lib/{_name}")))

import placo  # noqa: E402

__all__ = ["placo"]
