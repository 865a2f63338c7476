"""Choose the training and test images, and hide labels."""

from pathlib import Path

from patchforest import records
from patchforest.data.split import (
    draw_training_set,
    follow_given_split,
    hold_out_fold,
    make_split,
    visible_labels,
)
from patchforest.outcomes import Survey


def run(
    out: Path,
    survey: Path,
    seed: int,
    by: str,
    number: int | None,
    labeled_per_class: int | None,
    labeled_alone: bool,
) -> None:
    """`by` is "class" (`number` training images in each), "fold" (that fold) or "given"."""
    entries = records.load(survey, Survey).entries
    if by == "class":
        roles = draw_training_set(entries, seed, number)
    elif by == "fold" and number is not None:
        roles = hold_out_fold(entries, seed, number)
    else:
        roles = follow_given_split(entries)
        if number:
            side = [i for i, role in enumerate(roles) if role == "train"]
            drawn = draw_training_set([entries[i] for i in side], seed, number)
            for i, role in zip(side, drawn, strict=True):
                roles[i] = "train" if role == "train" else "unused"
    train = [i for i, role in enumerate(roles) if role == "train"]
    labels = visible_labels([entries[i] for i in train], seed, labeled_per_class)
    if labeled_alone:
        for i, label in zip(train, labels, strict=True):
            roles[i] = "train" if label else "unused"
        labels = [label for label in labels if label]
    records.save(out, make_split(entries, roles, labels))
