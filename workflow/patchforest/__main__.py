"""`python -m patchforest`."""

from patchforest.api.cli import main

main()
