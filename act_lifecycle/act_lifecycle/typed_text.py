"""Paths and text as people type them. Only the standard library, for the launch file's sake."""

import os
import re
import unicodedata
from pathlib import Path

from act_lifecycle.errors import Refusal

INPUT_METHOD = "switch the input method to English and type it again"
_QUOTED = re.compile("[\u201c\u201d]([^\u201c\u201d]*)[\u201c\u201d]|[\u2018\u2019]([^\u2018\u2019]*)[\u2018\u2019]")
_VARIABLE = re.compile(r"\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))", re.ASCII)
_TILDES = ("~", "\N{FULLWIDTH TILDE}", "\N{WAVE DASH}")
# What would become a folder that nobody meant. A Chinese input method types U+3001 for a slash and U+FFE5 for $.
_MISTAKES = {
    r"[\x00-\x1f]": "holds a control character; in double quotes a backslash makes one, so write / between folders",
    r"\\|%[A-Za-z_]+%": "is written for Windows; write / between folders, and ~ or $NAME for a variable",
    r"\$\{(?![A-Za-z_][A-Za-z0-9_]*\})|\$[^\x00-\x7f]": "holds a variable that cannot be read; write $NAME or ${NAME}",
    "[\uff04\uffe5\u00a5][{\uff5bA-Za-z_]|\\s\uff03": f"holds a full-width $ or #; {INPUT_METHOD}",
}
_MISTAKES_AT_START = {
    r"^\$\(|^`": "starts with a command, which is not run; write the folder, or $NAME",
    "^(~|\\.*|\\$\\{?\\w+\\}?)\u3001|^[\u3002\uff0e]+(\u3001|$)": f"holds a full-width / or dot; {INPUT_METHOD}",
    "^[\"'\u2018\u2019\u201c\u201d]": "starts with a quote that is not closed; use a pair of plain quotes, or none",
    "^[A-Za-z]+:$": "is not a path on this computer; start it with / or ~/",
}


def unquoted(text: str) -> str:
    """Without the spaces around it, or the curved quotes that a Chinese input method types for plain ones."""
    quoted = _QUOTED.fullmatch(text := text.strip())
    return (quoted[1] or quoted[2] or "") if quoted else text


def half_width(text: str) -> str:
    """Full-width digits, letters and punctuation as ASCII. For numbers and names, never for free text."""
    return unicodedata.normalize("NFKC", text).replace("\N{IDEOGRAPHIC FULL STOP}", ".")


def expand_path(typed: str | Path) -> Path:
    """The path with `~`, `$NAME` and `${NAME}` filled in. Raises Refusal for one that cannot be what was meant.

    A file or folder that exists under an odd name is left as it is, so expanding a result again changes nothing.
    """
    text = unquoted(str(typed)).replace("\N{FULLWIDTH SOLIDUS}", "/")
    if not text:  # as from an unset shell variable; Path would make it the current folder
        raise Refusal("the path is blank; give one")
    if text.startswith(_TILDES):
        text = "~" + text[1:]
    path = Path()
    try:
        for index, part in enumerate(Path(text).parts):
            path /= _expand_part(part, None if index == 0 else path)
        return path.expanduser()
    except Refusal as refusal:
        raise Refusal(f"{str(typed)!r} {refusal}") from None
    except RuntimeError:
        raise Refusal(f"{str(typed)!r} names no user's home folder; write ~/ for your own") from None


def _expand_part(part: str, parent: Path | None) -> str:
    mistakes = _MISTAKES if parent else _MISTAKES_AT_START | _MISTAKES
    problem = next((text for form, text in mistakes.items() if re.search(form, part)), None)
    names = [braced or bare for braced, bare in _VARIABLE.findall(part)]
    for name in names:
        if not os.environ.get(name):
            problem = problem or f"uses ${name}, which is not set; set it, or write the folder in full"
    # A leading $HOME is the variable, even beside a folder that was made under that name by mistake.
    if (problem or (names and parent)) and os.path.lexists((parent or Path()).expanduser() / part):
        return part
    if problem:
        raise Refusal(problem)
    expanded = _VARIABLE.sub(lambda found: os.environ[found[1] or found[2]], part)
    return expanded.lstrip("/") if parent else expanded
