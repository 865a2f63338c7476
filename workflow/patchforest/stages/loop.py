"""The loop's stages in one process, for Python.

There is no second wiring here. A stage's parameter names a product, and gets the latest that has
been made, which is what its rule gives it too.
"""

from collections.abc import Callable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, get_type_hints

from patchforest.data.split import Split
from patchforest.features.store import Store
from patchforest.method.assemble import Iteration
from patchforest.method.model import Model
from patchforest.settings.stages import Settings
from patchforest.stages import detector, encode, forest, model, plsa, readout, sample, soft_labels

_STAGES: dict[str, Callable[..., Any]] = {
    "forest": forest.run,
    "encoding": encode.run,
    "detector": detector.run,
    "readout": readout.run,
    "topics": plsa.run,
    "soft_labels": soft_labels.run,
}


def learn(split: Split, store: Store, settings: Settings, seed: int, scratch: Path) -> Model:
    known: dict[str, Any] = vars(settings.loop) | dict.fromkeys(_STAGES)
    known |= {"split": split, "store": store, "seed": seed, "scratch": scratch}

    def call(stage: Callable[..., Any]) -> Any:
        hints = get_type_hints(stage)
        del hints["return"]
        return stage(
            **{n: settings.of(h) if n == "settings" else known[n] for n, h in hints.items()}
        )

    def iterations() -> Iterator[Iteration]:
        for known["number"] in range(settings.loop.iterations + 1):
            for product, stage in _STAGES.items():
                if product not in ("detector", "readout") or settings.loop.readout:
                    known[product] = call(stage)
            yield Iteration(**{field.name: known[field.name] for field in fields(Iteration)})

    known |= {"sample": call(sample.run), "iterations": iterations()}
    return call(model.run)
