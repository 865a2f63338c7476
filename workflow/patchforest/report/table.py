"""A table of figures, for a page, a spreadsheet and LaTeX."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import Any

from patchforest.data.tables import write_csv
from patchforest.report.scores import Figure


@dataclass(frozen=True)
class Table:
    rows: Sequence[Mapping[str, Any]]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))

    def text(self) -> list[list[str]]:
        return [[_text(row.get(name)) for name in self.columns] for row in self.rows]

    def write(self, stem: Path) -> None:
        """In the CSV, a figure is two columns: its mean, and `<name>_sd`."""
        flat = Table([dict(_flattened(row)) for row in self.rows])
        cells = ([row.get(name) for name in flat.columns] for row in flat.rows)
        write_csv(stem.with_suffix(".csv"), flat.columns, cells)
        header, *body = (
            " & ".join(map(_latex, row)) + r" \\" for row in [self.columns, *self.text()]
        )
        begin = rf"\begin{{tabular}}{{l{'r' * (len(self.columns) - 1)}}}"
        lines = [begin, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}", ""]
        stem.with_suffix(".tex").write_text("\n".join(lines), encoding="utf-8")


def _text(value: Any) -> str:
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _flattened(row: Mapping[str, Any]) -> list[tuple[str, Any]]:
    cells: list[tuple[str, Any]] = []
    for name, value in row.items():
        if isinstance(value, Figure):
            spread = None if value.spread is None else round(value.spread, 2)
            cells += [
                (name, None if isnan(value.mean) else round(value.mean, 2)),
                (f"{name}_sd", spread),
            ]
        else:
            cells.append((name, value))
    return cells


def _latex(text: str) -> str:
    return re.sub(r"[_%&#$]", r"\\\g<0>", text).replace("±", r"$\pm$")
