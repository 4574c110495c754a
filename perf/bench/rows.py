"""One line of the results: a figure of Millrace's, what it is held against, and the target."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Figure:
    """One quantity of one subject, with a value for each round."""

    subject: str
    durability: str
    values: list[float]
    notes: list[str]

    @property
    def median(self) -> float:
        return statistics.median(self.values)


@dataclass(frozen=True)
class Target:
    """A bound on a row's ratio, or on the figure itself in a row that has no reference."""

    bound: Literal["at least", "at most"]
    value: float
    of_ratio: bool = True

    def is_met_by(self, value: float) -> bool:
        return value >= self.value if self.bound == "at least" else value <= self.value


def at_least(ratio: float) -> Target:
    return Target("at least", ratio)


def at_most(ratio: float) -> Target:
    return Target("at most", ratio)


def no_more_than(figure: float) -> Target:
    return Target("at most", figure, of_ratio=False)


@dataclass(frozen=True)
class Row:
    measure: str
    unit: str
    figure: Figure
    reference: Figure | None = None
    target: Target | None = None

    @property
    def ratio(self) -> float | None:
        if not self.reference or not self.reference.median:
            return None
        return self.figure.median / self.reference.median

    @property
    def met(self) -> bool | None:
        """None with no target, or when the reference that it needs was not measured."""
        if not self.target:
            return None
        value = self.ratio if self.target.of_ratio else self.figure.median
        return None if value is None else self.target.is_met_by(value)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(
            saved["measure"],
            saved["unit"],
            Figure(**saved["figure"]),
            Figure(**saved["reference"]) if saved["reference"] else None,
            Target(**saved["target"]) if saved["target"] else None,
        )
