"""A run's one score: the figures that the terminal, the page and metrics.csv share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from patchforest.report.interval import interval
from patchforest.report.metrics import Tested, top1


@dataclass(frozen=True)
class Headline:
    top1: float  # percent, as are the next three
    low: float
    high: float
    chance: float  # what always naming one of the tested classes scores
    tested: int  # pictures; one that several seeds test counts once
    groups: int  # that they lie in
    seeds: int

    @staticmethod
    def of(seeds: Sequence[Tested]) -> "Headline":
        return Headline(
            float(np.mean([top1(tested) for tested in seeds])),
            *interval(seeds),
            chance=float(np.mean([100 / len(np.unique(tested.truth)) for tested in seeds])),
            tested=len(np.unique(np.concatenate([tested.entries for tested in seeds]))),
            groups=len(np.unique(np.concatenate([tested.groups for tested in seeds]))),
            seeds=len(seeds),
        )

    @property
    def bounds(self) -> str:
        return f"{self.low:.1f} to {self.high:.1f}"

    @property
    def basis(self) -> str:
        """What was tested."""
        groups = f" in {counted(self.groups, 'group')}" * (self.groups < self.tested)
        seeds = f", over {self.seeds} seeds" * (self.seeds > 1)
        return f"{counted(self.tested, 'held-out picture')}{groups}{seeds}"

    def __str__(self) -> str:
        return (
            f"top1 {self.top1:.1f}% (95% interval {self.bounds}; chance {self.chance:.1f}) "
            f"on {self.basis}."
        )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
