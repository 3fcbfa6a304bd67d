"""The source has no import cycle and no crowded folder."""

import ast
import graphlib
import importlib.util
from collections import Counter

from source_tree import Module, source_modules

MAX_MODULES_PER_FOLDER = 16


def imported_names(module):
    """The dotted names that a module imports, also inside functions."""
    for node in ast.walk(module.tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ".".join(module.path.parent.parts)
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


def import_cycles(modules):
    known = {module.name for module in modules}
    graph = {}
    for module in modules:
        imported = {name if name in known else name.rpartition(".")[0] for name in imported_names(module)}
        graph[module.name] = (imported & known) - {module.name}
    cycles = []
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            cycles.append(" -> ".join(cycle))
            graph[cycle[0]].remove(cycle[1])
        else:
            return cycles


def crowded_folders(modules):
    counts = Counter(str(module.path.parent) for module in modules if module.path.name != "__init__.py")
    return {folder: count for folder, count in counts.items() if count > MAX_MODULES_PER_FOLDER}


def test_no_modules_import_each_other():
    assert len(source_modules()) > 100
    assert import_cycles(source_modules()) == []


def test_no_folder_is_crowded():
    assert crowded_folders(source_modules()) == {}


def test_a_cycle_is_found_also_through_a_function_or_a_relative_import():
    modules = [
        Module.parse("tool/cli.py", "def run():\n    from tool import work"),
        Module.parse("tool/work.py", "import tool.options"),
        Module.parse("tool/options.py", "from .cli import DEFAULTS"),
    ]
    [cycle] = import_cycles(modules)
    assert "tool.cli -> tool.work" in cycle
    assert import_cycles(modules[:2]) == []


def test_a_crowded_folder_is_found():
    modules = [Module.parse(f"tool/part{number}.py", "") for number in range(MAX_MODULES_PER_FOLDER + 1)]
    assert crowded_folders(modules) == {"tool": MAX_MODULES_PER_FOLDER + 1}
    assert crowded_folders(modules[1:]) == {}
