"""The command line: `patchforest run` and `patchforest predict`."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

from patchforest.errors import InputError

TARGETS = ("all", "paper", "sweep", "clean")
_RUN_HELP = """Train and report in the current directory, on all cores. Arguments are key=value
settings, a target (all, paper, sweep or clean), and any of Snakemake's options, such as -n,
--profile slurm or --configfile FILE. Example: patchforest run images=~/leaves predict=~/new"""
# Snakemake's options whose own values look like key=value.
_TAKES_PAIRS = re.compile(r"--(set-|default-res|res|group|batch|envvars)")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "patchforest", description="Classify images from a few labels."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run", help="train and report", description=_RUN_HELP, allow_abbrev=False)
    predict = commands.add_parser("predict", help="print path,predicted,confidence as CSV")
    predict.add_argument("model", help="a model.h5")
    predict.add_argument("pictures", nargs="+", type=Path, help="folders or pictures")
    predict.add_argument("--cores", type=int, help="by default, all")
    predict.add_argument("--weights", help="where a DINOv2 model's weights now lie")
    options, rest = parser.parse_known_args(arguments)
    try:
        if options.command == "run":
            _run(rest)
        if rest:
            parser.error(f"unrecognized arguments: {' '.join(rest)}")
        _predict(options.model, options.pictures, options.cores, options.weights)
    except InputError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:  # as in `patchforest predict ... | head`
        os._exit(1)


def _run(arguments: Sequence[str]) -> NoReturn:
    command = snakemake_command(arguments)
    os.execv(command[0], command)


def snakemake_command(arguments: Sequence[str]) -> list[str]:
    import json

    from patchforest.config import check
    from patchforest.files import atomic, bytes_digest
    from patchforest.paths import ROOT

    settings, targets, options = {}, [], []
    owner = ""  # the option that the present argument may belong to
    for before, argument in pairwise(["", *arguments]):
        owner = argument if argument.startswith("-") else owner
        key, is_pair, value = argument.partition("=")
        if is_pair and key.isidentifier() and not _TAKES_PAIRS.match(owner):
            settings[key] = value
        elif argument in TARGETS and before not in (
            "-c",
            "--cores",
            "-j",
            "--jobs",
            "-q",
            "--quiet",
        ):
            targets.append(argument)
        elif argument != "--config":
            shipped = before == "--profile" and not Path(argument).exists()
            profile = ROOT / "profiles" / Path(argument).name
            options.append(str(profile) if shipped and profile.is_dir() else argument)
    check(settings)
    # In a file, values reach the workflow as typed. It must outlive us: cluster jobs read it too.
    text = json.dumps(settings)
    file = Path(f".snakemake/patchforest/{bytes_digest(text.encode())}.json").absolute()
    with atomic(file) as temporary:
        temporary.write_text(text)
    flags = [i for i, option in enumerate(options) if option in ("--configfile", "--configfiles")]
    if flags:  # ours goes last, so that it wins
        later = (i for i in range(flags[-1] + 1, len(options)) if options[i].startswith("-"))
        options.insert(next(later, len(options)), str(file))
    else:
        options += ["--configfile", str(file)]
    if not any(option.startswith("--profile") for option in options):
        options = ["--cores", "all", *options]
    return [sys.executable, "-m", "snakemake", *targets, "-s", str(ROOT / "Snakefile"), *options]


def _predict(path: str, sources: Sequence[Path], cores: int | None, weights: str | None) -> None:
    from patchforest import parallel
    from patchforest.data.scan import scan_unlabeled
    from patchforest.data.tables import printable, write_csv
    from patchforest.features.extract import Extractor
    from patchforest.model import load_model

    model = load_model(path, weights)
    manifests = [scan_unlabeled(source.expanduser()) for source in sources]
    pictures = [picture for manifest in manifests for picture in manifest.pictures]
    skipped = [row for manifest in manifests for row in manifest.skipped]
    rows = []
    with parallel.threads(cores):
        results = Extractor(model.settings).map(
            lambda _, patches: model.probabilities(patches), pictures, "classifying"
        )
        for picture, p in zip(pictures, results, strict=True):
            if isinstance(p, InputError):
                skipped.append((picture.name, str(p)))
            else:
                rows.append([picture.name, model.classes[p.argmax()], round(float(p.max()), 4)])
    write_csv(sys.stdout, ["path", "predicted", "confidence"], rows)
    for name, reason in skipped:
        print(printable(f"Skipped {name}: {reason}"), file=sys.stderr)
    if not rows:
        raise InputError("No picture could be classified.")
