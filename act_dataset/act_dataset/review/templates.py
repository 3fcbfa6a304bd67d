"""The templates, which escape every value unless they say otherwise."""

import base64
import hashlib
from dataclasses import dataclass
from importlib import resources

import jinja2

from act_dataset.printable import printable


@dataclass(frozen=True)
class Inline:
    """A script or style sheet, with the digest by which the page's security policy admits it and no other."""

    text: str
    digest: str


def inline(name: str) -> Inline:
    content = (resources.files("act_dataset.review") / name).read_bytes()
    return Inline(content.decode(), "sha256-" + base64.b64encode(hashlib.sha256(content).digest()).decode())


def template(name: str) -> jinja2.Template:
    return _ENVIRONMENT.get_template(name)


def _brief(value: object, letters: int = 300) -> str:
    """Bounded, and with control codes and a file name's undecodable bytes spelled out."""
    text = " ".join(str(value).split())
    shown = printable(text[: letters + 1])
    return shown if len(shown) <= letters else shown[:letters] + "…"


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _figure(value: float) -> str:
    return f"{value:.4g}" if abs(value) >= 1000 else f"{round(value, 2) + 0.0:.3g}"


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("act_dataset", "review"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(brief=_brief, duration=_duration, figure=_figure)
