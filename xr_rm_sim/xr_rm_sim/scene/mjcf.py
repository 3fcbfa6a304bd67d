"""Writing MuJoCo's XML from Python values."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement


def add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {key.rstrip("_"): _text(value) for key, value in attributes.items()})


def section(scene: Element, tag: str) -> Element:
    return next(iter(scene.findall(tag)))


def _text(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, Iterable) and not isinstance(value, str) else str(value)
