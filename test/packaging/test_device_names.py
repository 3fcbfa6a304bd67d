"""Outside a device's own folder, code asks what the device can do, and never what it is called."""

import ast
import re

import pytest

from source_tree import Module, source_modules

# Each device's folder name, and the words that name the device.
DEVICE_WORDS = {
    "rm75": r"rm75|realman",
    "cr5": r"cr5|dobot",
    "realsense": r"realsense|d4[05]5",
    "orbbec": r"orbbec|astra(?![a-z])",
}
CAMERA_ROLES = re.compile(r"top|cam_high|cam_(left|right)_wrist", re.IGNORECASE)
# These files list the folders, so their keys are names.
TABLE_FILES = ("table.py", "catalog.py")


def conditions(node):
    """The expressions with which `node` chooses between cases."""
    if isinstance(node, ast.If | ast.IfExp | ast.While | ast.Assert):
        return [node.test]
    if isinstance(node, ast.comprehension):
        return node.ifs
    if isinstance(node, ast.Compare):
        return [node]
    if isinstance(node, ast.match_case):
        return [node.pattern, *filter(None, [node.guard])]
    if isinstance(node, ast.Subscript) and ast.unparse(node.value).endswith("Literal"):
        return [node.slice]
    return []


def words_in(expression):
    for node in ast.walk(expression):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute):
            yield node.attr


def names_in_conditions(module):
    """One `file:line: code` for each condition or dispatch key that names a device from another folder."""
    folders = set(module.path.parent.parts)
    foreign = re.compile("|".join(words for name, words in DEVICE_WORDS.items() if name not in folders), re.IGNORECASE)
    found = {}
    for node in ast.walk(module.tree):
        suspects = conditions(node)
        for expression in suspects:
            if not folders & DEVICE_WORDS.keys() and any(map(CAMERA_ROLES.fullmatch, words_in(expression))):
                found.setdefault(expression.lineno, expression)
        if isinstance(node, ast.Dict) and module.path.name not in TABLE_FILES:
            suspects = [key for key in node.keys if isinstance(key, ast.Constant | ast.Name)]
        for expression in suspects:
            if any(map(foreign.search, words_in(expression))):
                found.setdefault(expression.lineno, expression)
    return [f"{module.path}:{line}: {ast.unparse(expression)}" for line, expression in sorted(found.items())]


def test_no_robot_or_camera_name_is_in_a_condition_outside_its_folder():
    assert len(source_modules()) > 100
    assert [finding for module in source_modules() for finding in names_in_conditions(module)] == []


@pytest.mark.parametrize(
    "source",
    [
        "if robot == 'cr5': pass",
        "rate = 33 if is_cr5 else 90",
        "poses = layout is not layouts.CR5",
        "arms = [arm for arm in arms if isinstance(arm, DobotArm)]",
        "match driver:\n    case 'dobot': pass",
        "robot: Literal['cr5']",
        "port = {'cr5': 29999}[robot]",
        "if camera == 'top': pass",
    ],
)
def test_each_kind_of_condition_is_found_except_in_the_devices_folder(source):
    assert len(names_in_conditions(Module.parse("teleop/control/cycle.py", source))) == 1
    assert names_in_conditions(Module.parse("teleop/robots/cr5/arm.py", source)) == []


def test_one_device_may_not_branch_on_another_but_defaults_and_tables_may_name_it():
    assert names_in_conditions(Module.parse("teleop/robots/rm75/arm.py", "if robot == 'cr5': pass"))
    assert not names_in_conditions(Module.parse("teleop/settings.py", "robot: str = 'rm75'"))
    assert not names_in_conditions(Module.parse("teleop/robots/catalog.py", "ROBOTS = {'cr5': 'robots.cr5:ROBOT'}"))
