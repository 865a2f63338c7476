"""All that prediction needs, and its file."""

import json
import os
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from patchforest.core import parallel, records
from patchforest.core.arrays import Floats, Ints, softmax
from patchforest.core.errors import InputError
from patchforest.features.patches import Images, Patches
from patchforest.method.classify.linear import Readout
from patchforest.method.forest.trees import Forest
from patchforest.method.topics.classes import Topics, class_probabilities
from patchforest.method.topics.plsa import fold_in
from patchforest.settings.describing import Description, Reading

FORMAT = "patchforest model"
FORMAT_VERSION = 2
# Format 1 had one way of preparing pictures, and so did not store it.
_FORMAT_1_READING = Reading(pages="first", declared=False, own_scale="extremes")


@dataclass(frozen=True)
class Model:
    ATTRIBUTES: ClassVar = {"format": FORMAT, "format_version": FORMAT_VERSION}

    classes: list[Any]
    settings: Description  # how its images are read and described
    iteration: int
    forest: Forest
    topics: Topics
    readout: Readout | None
    thresholds: Floats  # (classes,) the paper's h_m

    def probabilities(self, patches: Patches) -> Floats:
        """p(c|d) of one image."""
        return self.classify([patches])[0]

    def classify(self, images: Images, temperature: float | None = None) -> Floats:
        """(images, classes). An image's row does not depend on the other images."""
        if not len(images):
            return np.empty((0, len(self.classes)), np.float32)

        def measure(i: int) -> Floats | Ints:
            patches, readout = images[i], self.readout
            return readout.scores(patches) if readout else self.forest.counts(patches.descriptors)

        progress = "classifying" if len(images) > 1 else ""
        rows = np.array(list(parallel.each(measure, range(len(images)), progress)), np.float32)
        if self.readout:
            return softmax(rows / (temperature or self.readout.temperature))
        return class_probabilities(fold_in(rows, self.topics.p_w_given_z), self.topics.of_class)


def load_model(path: records.PathLike, weights: str | None = None) -> Model:
    """`weights` says where a DINOv2 model's weights now lie. They are checked when used."""
    name = os.path.expanduser(path)  # noqa: PTH111
    try:
        with records.open_hdf5(name) as file:
            if file.attrs.get("format") != FORMAT:
                raise InputError(f"{name} is an HDF5 file, but not a patchforest model.")
            if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{name} has format version {version}, and this patchforest reads up to "
                    f"{FORMAT_VERSION}. Upgrade patchforest."
                )
            stored = json.loads(file["settings"][()])
            settings = records.typed(
                _from_format_1(stored) if version == 1 else stored, Description
            )
            if weights and settings.dinov2:
                settings = replace(settings, dinov2=replace(settings.dinov2, weights=weights))
            return records.read(file, Model, settings=settings)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{name} cannot be opened: {os.strerror(error.errno or 0)}.") from None
    except (OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name} is not a patchforest model, or is damaged or cut short. Copy it again, or "
            "train again."
        ) from error


def _from_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    descriptor = settings.pop("descriptor")
    return {"reading": vars(_FORMAT_1_READING), descriptor: settings}
