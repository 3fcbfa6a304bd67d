"""The product's Python modules, parsed, for the tests of the tree's structure."""

import ast
import functools
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Module:
    path: Path
    """From the top package down, such as act_tools/doctor/disk.py."""
    tree: ast.Module

    @classmethod
    def parse(cls, path, source):
        return cls(Path(path), ast.parse(source))

    @property
    def name(self):
        return ".".join(self.path.with_suffix("").parts).removesuffix(".__init__")


@functools.cache
def source_modules():
    packages = [manifest.parent / manifest.parent.name for manifest in ROOT.glob("*/package.xml")]
    files = [(package.parent, path) for package in packages for path in package.rglob("*.py")]
    files += [(ROOT, path) for path in ROOT.glob("*/launch/*.py")]
    return [Module.parse(path.relative_to(top), path.read_bytes()) for top, path in sorted(files)]
