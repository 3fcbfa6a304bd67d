"""The user's file of remembered paths: the nodes' Python, and each rig's settings file."""

import configparser
import os
import re
from pathlib import Path
from typing import Literal

from act_lifecycle.errors import Refusal
from act_lifecycle.typed_text import expand_path

Section = Literal["python", "settings"]

_HEADER = "# Written by `act setup` and `act doctor --init`. Delete a line to forget it.\n"


def xdg_folder(variable: str, default: str) -> Path:
    """Our folder in an XDG base directory. The standard says to ignore a relative path."""
    base = Path(os.environ.get(variable, ""))
    return (base if base.is_absolute() else Path.home() / default) / "act"


def remembered_file() -> Path:
    return xdg_folder("XDG_CONFIG_HOME", ".config") / "paths.ini"


def recall(section: Section, key: str, remedy: str) -> Path | None:
    """The remembered file, if any. Raises Refusal, with `remedy`, if that file is gone."""
    text = _read().get(section, key, fallback="")
    if not text:
        return None
    path = expand_path(text)
    if not path.is_absolute():
        raise Refusal(f"{remembered_file()} names {path}, which depends on the current folder; {remedy}")
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises in a folder that cannot be read
        raise Refusal(f"{path}, which is remembered in {remembered_file()}, is no longer there; {remedy}")
    return path


def remember(section: Section, key: str, path: Path) -> str:
    """Returns a line that tells the user what changed."""
    # Links are not followed: a virtual environment's Python is a link to another one.
    text, paths = str(path.absolute()), _read()
    if text != text.strip() or re.search(r"[\x00-\x1f\ud800-\udfff]", text):
        raise Refusal(f"{text!r} ends with a space, holds a control character or is not UTF-8; rename it")
    earlier = paths.get(section, key, fallback=text)
    paths.read_dict({section: {key: text}})
    file = remembered_file().resolve()
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8") as output:
            output.write(_HEADER)
            paths.write(output)
        draft.replace(file)
    except OSError as error:
        raise Refusal(f"{file} cannot be written ({error.strerror}); correct that, or set XDG_CONFIG_HOME") from None
    return f"Remembered {text} in {remembered_file()}" + ("" if earlier == text else f", in place of {earlier}")


def _read() -> configparser.ConfigParser:
    paths = configparser.ConfigParser(interpolation=None)
    try:
        paths.read_string(remembered_file().read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (OSError, UnicodeError, configparser.Error) as error:
        problem = " ".join(str(error).split())
        raise Refusal(f"{remembered_file()} cannot be read ({problem:.200}); correct it or delete it") from None
    return paths
