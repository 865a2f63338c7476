"""Filling in a page's template. All text is escaped."""

import json
import re
from pathlib import Path
from typing import Any

import jinja2

from patchforest.data.tables import printable
from patchforest.report.pictures import data_uri

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# A page is passed on to others, so it shows no more of a path than its end.
_TEMPLATES.filters["short"] = lambda path: "/".join(Path(path).parts[-2:])
_TEMPLATES.filters["short_paths"] = lambda text: re.sub(
    r"(?<!\S)/(?:[^/()]+/)*(?=[^/()]+/)", "", text
)


def write_page(folder: Path, template: str, **values: Any) -> None:
    page = _TEMPLATES.get_template(template).render(layout="layout.html", look="look.css", **values)
    (folder / "report.html").write_text(printable(page), encoding="utf-8")


def heatmap_pictures(folder: Path | None) -> list[dict[str, Any]]:
    """What the stage `heatmaps` drew, if it ran."""
    if not folder:
        return []
    return [
        row | {"uri": data_uri((folder / row["file"]).read_bytes())}
        for row in json.loads((folder / "index.json").read_bytes())
    ]
