"""One line of the table."""

import operator
from dataclasses import dataclass

HEADER = ("Name", "What", "Measured", "Limit", "Ratio", "Result", "Beside it")
_HOLDS = {"<": operator.lt, "≤": operator.le, "≥": operator.ge}


@dataclass(frozen=True)
class Row:
    what: str
    value: float | None
    """None if it could not be measured; `note` then says why."""
    unit: str = ""
    relation: str = ""
    """Empty for a figure that has no target."""
    limit: float = 0.0
    note: str = ""

    @property
    def result(self):
        if self.value is None:
            return "not run"
        if not self.relation:
            return "no target"
        return "met" if _HOLDS[self.relation](self.value, self.limit) else "missed"

    def cells(self):
        measured = "" if self.value is None else f"{figure(self.value)} {self.unit}".strip()
        limit = f"{self.relation} {figure(self.limit)}" if self.relation else ""
        ratio = f"{self.value / self.limit:.2f}" if measured and self.limit else ""
        return self.what, measured, limit, ratio, self.result, self.note


def figure(value):
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table(named_rows):
    """Markdown, padded so that it reads in a terminal too."""
    lines = [HEADER, ("---",) * len(HEADER), *((name, *row.cells()) for name, row in named_rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    widths[-1] = 0
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
