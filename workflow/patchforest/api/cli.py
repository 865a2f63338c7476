"""The command line: `patchforest label`, `patchforest run` and `patchforest predict`."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from patchforest.core.errors import InputError

_RUN_HELP = """Train and report in the current directory, on all cores. Arguments are key=value
settings, a target (all, paper, sweep or clean), and any of Snakemake's options, such as -n,
--profile slurm or --configfile FILE. Example: patchforest run images=~/leaves predict=~/new"""
_LABEL_HELP = """Open a page on which to label pictures, see the guesses, train and sort. It takes
the settings of `run`. Example: patchforest label images=~/leaves"""


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "patchforest", description="Classify images from a few labels."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    label = commands.add_parser(
        "label", help="label in the browser", description=_LABEL_HELP, allow_abbrev=False
    )
    label.add_argument("--port", type=int, default=0, help="by default, any that is free")
    label.add_argument("--no-browser", action="store_true", help="only print the address")
    commands.add_parser("run", help="train and report", description=_RUN_HELP, allow_abbrev=False)
    predict = commands.add_parser("predict", help="print a CSV row for each picture")
    predict.add_argument("model", help="a model.h5")
    predict.add_argument("pictures", nargs="+", type=Path, help="folders or pictures")
    predict.add_argument("--cores", type=int, help="by default, all")
    predict.add_argument("--weights", help="where a DINOv2 model's weights now lie")
    options, rest = parser.parse_known_args(arguments)
    try:
        if options.command == "run":
            from patchforest.api.run import run

            sys.exit(run(rest))
        if options.command == "label":
            return _label(rest, options.port, not options.no_browser)
        if rest:
            parser.error(f"unrecognized arguments: {' '.join(rest)}")
        _predict(options.model, options.pictures, options.cores, options.weights)
    except InputError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:  # as in `patchforest predict ... | head`
        os._exit(1)


def _label(arguments: Sequence[str], port: int, browse: bool) -> None:
    from patchforest.api.run import config_of
    from patchforest.labeling.server import serve
    from patchforest.labeling.session import Session

    serve(Session(config_of(arguments), arguments), port, browse)


def _predict(path: str, sources: Sequence[Path], cores: int | None, weights: str | None) -> None:
    from patchforest.core import parallel
    from patchforest.data.scan import scan_unlabeled
    from patchforest.data.tables import printable, write_csv
    from patchforest.features.extract import Extractor
    from patchforest.method.model import load_model

    model = load_model(path, weights)
    manifests = [scan_unlabeled(source.expanduser()) for source in sources]
    pictures = [picture for manifest in manifests for picture in manifest.pictures]
    skipped = [row for manifest in manifests for row in manifest.skipped]
    rows = []
    with parallel.threads(cores):
        results = Extractor(model.settings).map(
            lambda _, patches: model.answer([patches]), pictures, "classifying"
        )
        for picture, answer in zip(pictures, results, strict=True):
            if isinstance(answer, InputError):
                skipped.append((picture.name, str(answer)))
            else:
                p, marked = answer.probabilities[0], bool(answer.unfamiliar[0])
                confidence = round(float(p.max()), 4)
                rows.append([picture.name, model.classes[p.argmax()], confidence, marked])
    write_csv(sys.stdout, ["path", "predicted", "confidence", "unfamiliar"], rows)
    for name, reason in skipped:
        print(printable(f"Skipped {name}: {reason}"), file=sys.stderr)
    if not rows:
        raise InputError("No picture could be classified.")
