"""In words: how a run's score was measured, and what it is an estimate of."""

from patchforest.data.split import FOLDS, Split
from patchforest.report.headline import counted
from patchforest.report.scores import Scores

_FEW_LABELS = 20  # a class: under this, losing a fifth of them costs points


def estimate(scores: Scores, delivered: Split) -> str:
    """One sentence, for the terminal and the page."""
    if not scores.run.about.folded:
        if len(scores.tested) > 1:
            return (
                "This estimates how the seeds' models do, on average, on new pictures like the "
                "test pictures; the first seed's is delivered."
            )
        return "This estimates how the delivered model does on new pictures like the test pictures."
    labels, fewer = int((delivered.labels >= 0).sum()), round(scores.labels_per_model)
    text = f"This estimates how a model with about {counted(fewer, 'label')} does on new pictures"
    if fewer >= labels:
        return f"{text}; the delivered model has {labels:,}."
    few = labels < _FEW_LABELS * len(delivered.classes)
    effect = (
        "is likely better: with few labels the score reads low" if few else "should be no worse"
    )
    return f"{text}; the delivered model has {labels:,}, and {effect}."


def protocol(scores: Scores, delivered: Split) -> list[str]:
    """Sentences for the page."""
    assert scores.headline
    if not scores.run.about.folded:
        return [estimate(scores, delivered), "No model saw its test pictures."]
    folds = len(scores.run.trials) // len(scores.final)
    labeled = sum(entry.is_fair for entry in scores.entries)
    held = "one was held out" if folds == 1 else f"{folds} were held out in turn"
    sentences = [
        estimate(scores, delivered),
        f"{labeled:,} labelled pictures were dealt into {FOLDS} folds, groups kept whole, and "
        f"{held}{' for each seed' * (len(scores.final) > 1)}: {scores.headline.tested:,} pictures "
        "were tested. The delivered model was then trained with nothing held out.",
    ]
    if folds < FOLDS:
        sentences.append(f"folds={FOLDS} holds out every fold, and narrows the interval.")
    return sentences


def chosen_lines(scores: Scores) -> list[str]:
    if not (n := sum(entry.picture.chosen for entry in scores.entries)):
        return []
    return [
        f"Not tested: {counted(n, 'picture')} chosen for labelling, on which a score would read "
        "low. label_next.csv and the labelling page mix in random ones for the test."
    ]


def cautions(scores: Scores) -> list[str]:
    """Reasons not to take the score at its face, for the terminal and the page."""
    assert scores.headline
    found = []
    if scores.headline.low <= scores.headline.chance:
        found.append("This test cannot show that the model does better than guessing.")
    return found
