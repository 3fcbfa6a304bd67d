"""What `ros2 run act_lifecycle` starts."""

import sys

from act_lifecycle.environment.import_check import ROS_MODULES, require_imports
from act_lifecycle.environment.interpreter import exec_module, nodes_python
from act_lifecycle.errors import Refusal


def run_node(module: str) -> int:
    """Runs the module in the nodes' Python. Returns, with an exit status, only if that cannot be done."""
    try:
        python = nodes_python()
        require_imports(python, (*ROS_MODULES, module))
        exec_module(python, module)
    except Refusal as refusal:
        print(f"error: {refusal}", file=sys.stderr)
        return 2


def container() -> int:
    return run_node("act_lifecycle.container")


def lifecycle_manager() -> int:
    return run_node("act_lifecycle.management.manager")
