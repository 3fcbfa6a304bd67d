"""Reads a YAML settings file without guessing types, and explains its syntax errors."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import yaml

from act_lifecycle.errors import Refusal
from xr_rm_bringup.configuration.yaml_text import TEXT_KEYS, keep_text, quote_it

MAX_BYTES = 256 * 1024
MAX_VALUES = 20_000
_LOOKALIKES = {
    "\t": "a tab; use spaces",
    "\N{NO-BREAK SPACE}": "a no-break space, as pasted from a web page; use a plain one",
    "\N{FULLWIDTH COLON}": "a full-width colon; use `: `",
    "\N{IDEOGRAPHIC SPACE}": "a full-width space; use plain ones",
    "`": "a backtick; remove the Markdown around the settings",
}
_TEXT_WITH_SYNTAX = re.compile(rf" *({'|'.join(TEXT_KEYS)}): +([-?*&!|>%@`'\"\[\]{{}},]|.*:( |$))")


class _TooManyValues(Exception):
    pass


class _Loader(yaml.SafeLoader):
    """Leaves values as text, for the settings to convert.

    YAML's own guesses lose data: 0123 is read as octal, 2024.10 as 2024.1, `no` as false and `~` as null.
    """

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if str(key.value) in lines:
                problem = f"{key.value} is also set on line {lines[str(key.value)]}; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            lines[str(key.value)] = key.start_mark.line + 1
        keep_text(node, node.start_mark.buffer or "")
        return node


_Loader.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"^(0|-?[1-9][0-9]{0,18})$"), list("-0123456789"))
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(null|Null|NULL|)$"), ["n", "N", ""])
_Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"^<<$"), ["<"])


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's sections. A key with no value is left out."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise Refusal(f"{path}: larger than the limit of {MAX_BYTES // 1024} KiB; is this the config file?")
        values = _without_blanks(yaml.load(content, _Loader) or {}, itertools.count(1))
    except OSError as error:
        raise Refusal(f"{path}: cannot be read ({error.strerror}); check the path") from None
    except yaml.reader.ReaderError as error:
        raise Refusal(f"{path}: not UTF-8 text at byte {error.position}; save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        raise Refusal(f"{path}: {_explain(error)}") from None
    except (RecursionError, _TooManyValues):
        raise Refusal(f"{path}: more than {MAX_VALUES} values, or nested without end; remove its aliases") from None
    if not isinstance(values, dict):
        raise Refusal(f"{path}: holds no sections; write `key: value` lines, with an ASCII colon and a space")
    return values


def _without_blanks(value: Any, counter: Iterator[int]) -> Any:
    """A copy without the keys that have no value. `counter` counts the values, since aliases can multiply them."""
    if next(counter) > MAX_VALUES:
        raise _TooManyValues
    if isinstance(value, dict):
        return {str(key): _without_blanks(inner, counter) for key, inner in value.items() if inner is not None}
    return [_without_blanks(item, counter) for item in value] if isinstance(value, list) else value


def _explain(error: yaml.MarkedYAMLError) -> str:
    where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
    if type(error) is yaml.MarkedYAMLError:
        return f"{where}{error.problem}"
    # The parser fails on the line with the wrong character, or on the next.
    mark = error.problem_mark
    lines = (mark.buffer or "").splitlines() if mark else []
    for place in filter(None, (error.context_mark, mark)):
        found = _TEXT_WITH_SYNTAX.match(lines[place.line]) if place.line < len(lines) else None
        if found and (place is mark or place.column >= found.end(1)):
            return f"line {place.line + 1}: {found[1]} holds punctuation that YAML reads; {quote_it(found[1])}"
    for number, line in enumerate(lines):
        for letter, remedy in _LOOKALIKES.items():
            if mark and mark.line - 1 <= number <= mark.line and letter in line.partition("#")[0]:
                return f"line {number + 1}: holds {remedy}"
    return f"{where}{error.problem}; check the indentation, brackets and `: ` on and above that line"
