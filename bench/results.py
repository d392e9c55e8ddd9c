"""A measurement with its target, and the table that shows it."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    limit: float | None  # None where a figure is only reported
    unit: str
    higher_is_better: bool

    def met_by(self, value: float) -> bool:
        if self.limit is None:
            return True
        return value >= self.limit if self.higher_is_better else value <= self.limit

    def __str__(self) -> str:
        return f"{'at least' if self.higher_is_better else 'at most'} {self.limit:g}{self.unit}"


def at_least(limit: float, unit: str) -> Target:
    return Target(limit, unit, higher_is_better=True)


def at_most(limit: float, unit: str) -> Target:
    return Target(limit, unit, higher_is_better=False)


def reported(unit: str) -> Target:
    return Target(None, unit, higher_is_better=True)


@dataclass(frozen=True)
class Result:
    work: str
    value: float | None  # None where a peer is absent
    target: Target
    figures: str = ""  # what `value` was worked out from

    def cells(self) -> list[str]:
        if self.value is None:
            return [self.work, self.figures, "", str(self.target), "not measured"]
        measured = f"{self.value:.{0 if self.value >= 100 else 2}f}{self.target.unit}"
        if self.target.limit is None:
            return [self.work, self.figures, measured, "", ""]
        verdict = "met" if self.target.met_by(self.value) else "MISSED"
        return [self.work, self.figures, measured, str(self.target), verdict]


def millions(count: int) -> str:
    return f"{count / 1e6:.3g} M" if count < 1e9 else f"{count / 1e6:,.0f} M"


def markdown_table(results: Iterable[Result]) -> str:
    rows = [["Work", "Figures", "Measured", "Target", ""], *(result.cells() for result in results)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
