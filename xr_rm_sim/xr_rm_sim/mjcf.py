"""Writing MuJoCo's XML from Python values."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement

# Colours, as RGBA.
WHITE = "0.93 0.93 0.95 1"
BLUE = "0.2 0.35 0.6 1"
DARK = "0.13 0.13 0.15 1"
STEEL = "0.62 0.64 0.68 1"


def add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {key.rstrip("_"): _text(value) for key, value in attributes.items()})


def section(scene: Element, tag: str) -> Element:
    return next(iter(scene.findall(tag)))


def _text(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, Iterable) and not isinstance(value, str) else str(value)
