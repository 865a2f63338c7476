"""Where the workflow's own files lie: in the checkout if there is one, else inside the package."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
_CHECKOUT = PACKAGE.parent.parent
ROOT = _CHECKOUT if (PACKAGE.parent / "rules" / "feedback.smk").exists() else PACKAGE / "bundle"
