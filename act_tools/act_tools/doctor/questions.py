"""Values that come from an option or, failing that, from the person at the terminal."""

from collections.abc import Callable
from typing import TypeVar

from act_lifecycle.errors import Refusal
from act_lifecycle.settings import BadSetting
from act_lifecycle.typed_text import half_width, unquoted

T = TypeVar("T")
_ATTEMPTS = 10


def ask(question: str, option: str, given: str | None, convert: Callable[[str], T], default: str = "") -> T:
    """The converted answer. If `convert` refuses a typed answer, the question is asked again."""
    prompt = f"{question} [{default}]: " if default else f"{question}: "
    for _ in range(_ATTEMPTS):
        try:
            text = input(prompt).strip() if given is None else given
        except EOFError:
            if not default:
                raise Refusal(f"no answer to {question!r}; give {option}") from None
            text = given = default
        try:
            return convert(half_width(unquoted(text)) or default)
        except (BadSetting, Refusal) as bad:
            if given is not None:
                raise Refusal(f"{option}: {bad}") from None
            print(f"  {bad}")
    raise Refusal(f"no usable answer to {question!r} in {_ATTEMPTS} tries; nothing was written")


def numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.strip("[]() ").replace(",", " ").split()]
    except ValueError:
        raise Refusal(f"got {text!r:.60}; write numbers with spaces between them, and no units") from None
