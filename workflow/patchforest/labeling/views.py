"""What the page is told, as plain data."""

from collections import Counter
from itertools import islice
from typing import Any

import numpy as np

from patchforest.labeling.session import QUEUE, Session

PAGE = 120


def state(session: Session) -> dict[str, Any]:
    board, version = session.board, session.version
    counts, estimate = Counter(board.labels), session.guesses and session.guesses[1].estimate
    results = [name for name in ("report.html", "model.h5") if (board.place.folder / name).exists()]
    return {
        "version": version,
        "fresh": session.is_fresh,
        "name": board.place.name,
        "file": str(board.place.home),
        "pictures": int(session.usable.sum()),
        "labelled": len(board.labels) - counts[None],
        "classes": [{"name": name, "count": counts[name]} for name in board.classes],
        "queue": [item(session, i, random) for i, random in _queue(session)],
        "guessing": bool(session.guesses),
        "estimate": estimate and vars(estimate),
        "curve": [vars(point) for _, point in sorted(session.curve.items()) if point],
        "job": vars(session.job),
        "results": results,
    }


def _queue(session: Session) -> list[tuple[int, bool]]:
    """Until the pictures are described, they come in the order of their digests: at random."""
    board = session.board
    waiting = session.queue if session.evidence else ((i, True) for i in range(len(board.labels)))
    free = (
        entry for entry in waiting if not board.labels[entry[0]] and entry[0] not in board.passed
    )
    return list(islice(free, QUEUE))


def item(session: Session, i: int, random: bool = False) -> dict[str, Any]:
    """A picture that was drawn at random shows no guess, which would sway its label."""
    found = {
        "id": i,
        "name": session.board.names[i],
        "label": session.board.labels[i],
        "random": random,
    }
    if session.guesses and not random:
        classes, guesses = session.guesses
        found |= {"guess": classes[guesses.predicted[i]], "unfamiliar": bool(guesses.unfamiliar[i])}
        found |= {"confidence": round(float(guesses.confidence[i]), 3)}
    return found


def listing(
    session: Session, show: str, name: str, order: str, text: str, start: int
) -> dict[str, Any]:
    """A page of the pictures that pass the filters. The class `name` is their label or guess."""
    board, chosen = session.board, session.usable.copy()
    labels = np.array([label or "" for label in board.labels], object)
    labelled, taken_for = labels != "", labels
    rank: np.ndarray = np.zeros(len(labels))
    filters = {"labelled": labelled, "unlabelled": ~labelled}
    if session.guesses:
        classes, guesses = session.guesses
        taken_for = np.where(labelled, labels, np.array(classes, object)[guesses.predicted])
        filters |= {"doubtful": guesses.doubt > 0, "unfamiliar": guesses.unfamiliar & ~labelled}
        ranks = {"unsure": guesses.confidence, "sure": -guesses.confidence, "doubt": -guesses.doubt}
        rank = ranks.get(order, rank)
    chosen &= filters.get(show, show == "all")
    chosen &= taken_for == name if name else True
    numbers = [
        i for i in np.flatnonzero(chosen).tolist() if text.casefold() in board.names[i].casefold()
    ]
    numbers.sort(key=board.names.__getitem__)
    page = [numbers[i] for i in np.argsort(rank[numbers], kind="stable")[start : start + PAGE]]
    drawn = {i for i, random in _queue(session) if random}
    return {"total": len(numbers), "items": [item(session, i, i in drawn) for i in page]}
