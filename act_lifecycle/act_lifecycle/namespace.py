"""A rig's ROS namespace, and which rig a command talks to. Only the standard library.

A namespace is "/rig_a", or "" for none, so that f"{namespace}/{name}" is a full name in both cases.
"""

import argparse
import os
import re
import sys
from pathlib import Path
from typing import Any

from act_lifecycle.errors import Refusal

NAMESPACE_VARIABLE = "ACT_NAMESPACE"
_LONGEST = 64  # it is part of a socket's name, which has 107 bytes
_NAME = re.compile(r"(/[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*)+")


def parse_namespace(text: str, source: str = "namespace") -> str:
    """Accepts `rig_a`, `/rig_a` and `lab/rig_a`. A slash alone means no namespace. `source` is named in the error."""
    if text == "/":
        return ""
    namespace = "/" + text.removeprefix("/").removesuffix("/")
    if not _NAME.fullmatch(namespace) or len(namespace) > _LONGEST:
        raise Refusal(
            f"{source} is {text!r}; give a name such as rig_a, or / for none. It starts with a letter, and has fewer "
            f"than {_LONGEST} characters: A to Z, a to z, digits, and single underscores between them"
        )
    return namespace


def given_namespace() -> str | None:
    """What --namespace or the environment asks for. None if neither does."""
    text = os.environ.get(NAMESPACE_VARIABLE, "")
    return parse_namespace(text, NAMESPACE_VARIABLE) if text else None


def launch_namespace(argument: str, pushed: str) -> str:
    """A launched rig's namespace, from its `namespace` argument and what PushRosNamespace has pushed.

    As for any ROS node, a relative argument goes under the pushed namespace, and an absolute one replaces it.
    """
    outer = parse_namespace(pushed, "the pushed namespace") if pushed else ""
    if not argument:
        return outer if pushed else given_namespace() or ""
    inner = parse_namespace(argument)
    if argument.startswith("/"):
        return inner
    # An included file inherits its parent's arguments, and many parents push their own `namespace` argument.
    return outer if outer.endswith(inner) else parse_namespace(outer + inner)


def add_namespace_option(parser: Any, default: str = "that of the only running rig") -> None:
    """Adds --namespace to a command. `given_namespace` and `choose_namespace` then know its value."""
    parser.add_argument(
        "--namespace",
        action=_SetVariable,
        metavar="NAME",
        help=f"the rig's ROS namespace, or / for none (default: ${NAMESPACE_VARIABLE}, or else {default})",
    )


def choose_namespace(domain_id: int) -> str:
    """The namespace of the rig that this command talks to: the one given, or else the only running rig's."""
    if (given := given_namespace()) is not None:
        return given
    running = running_namespaces(domain_id)
    if len(running) > 1:
        raise Refusal(
            f"{len(running)} rigs run in ROS domain {domain_id}; choose one with {namespace_options(running)}, "
            f"or set {NAMESPACE_VARIABLE}"
        )
    if not any(running):
        return ""
    os.environ[NAMESPACE_VARIABLE] = running[0]  # the choice holds even if another rig starts
    print(f"using the rig in namespace {running[0]}", file=sys.stderr)
    return running[0]


def namespace_options(namespaces: list[str]) -> str:
    return " or ".join(f"--namespace {namespace[1:] or '/'}" for namespace in namespaces)


def namespace_arguments(namespace: str) -> list[str]:
    """The ROS arguments that put every node of a process in the namespace."""
    return ["--ros-args", "-r", f"__ns:={namespace}"] if namespace else []


def rig_socket_name(domain_id: int, namespace: str) -> str:
    """The abstract socket that a rig's launcher holds for as long as it runs."""
    return f"act-rig-domain-{domain_id}{namespace}"


def running_namespaces(domain_id: int) -> list[str]:
    """The namespaces of the domain's rigs. Unlike the ROS graph, this is complete at once, and has frozen rigs too."""
    sockets = os.fsdecode(Path("/proc/net/unix").read_bytes())
    return sorted(set(re.findall(rf" @{rig_socket_name(domain_id, '')}(/.*)?$", sockets, re.MULTILINE)))


class _SetVariable(argparse.Action):
    """The option travels as the variable does, so that no command has to pass it down."""

    def __call__(self, parser: argparse.ArgumentParser, _arguments: Any, text: Any, _option: Any = None) -> None:
        try:
            os.environ[NAMESPACE_VARIABLE] = parse_namespace(text, "--namespace") or "/"
        except Refusal as refusal:
            parser.exit(2, f"act: {refusal}\n")
