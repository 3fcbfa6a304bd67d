"""The small files of a calibration. No OpenCV: starting a rig reads one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from act_lifecycle.errors import Refusal

MAX_BYTES = 1024 * 1024


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Refusal(f"{path}: larger than the limit of 1 MiB; is this the right file?")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Refusal(f"{path}: cannot be read ({error.strerror}); check the path") from None
    except UnicodeDecodeError as error:
        raise Refusal(f"{path}: not UTF-8 text at byte {error.start}; save it as UTF-8") from None


def read_document(path: Path) -> dict[str, Any]:
    """Every value is left as text."""
    try:
        document = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise Refusal(
            f"{path}: not YAML ({' '.join(str(error).split()):.200}); correct it or calibrate again"
        ) from None
    if not isinstance(document, dict):
        raise Refusal(f"{path}: holds no `key: value` lines; give the file that `act calibrate` wrote")
    return document


def write_document(path: Path, document: Mapping[str, Any]) -> None:
    """An earlier file stays whole until this one is."""
    partial = path.with_name(f"{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    text = yaml.safe_dump(dict(document), sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)
