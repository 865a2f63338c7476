"""All that prediction needs, and its file."""

import json
import os
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from patchforest.core import parallel, records
from patchforest.core.arrays import Bools, Floats, Ints, softmax
from patchforest.core.errors import InputError
from patchforest.core.maps import CUBIC, resized
from patchforest.features.patches import Images, Patches
from patchforest.features.sites import sites_of
from patchforest.method.classify.familiar import flattened
from patchforest.method.classify.linear import Readout
from patchforest.method.classify.operating import OperatingPoint
from patchforest.method.evidence.detector import Detector
from patchforest.method.forest.trees import Forest
from patchforest.method.topics.classes import Topics, class_probabilities
from patchforest.method.topics.heatmap import topic_map
from patchforest.method.topics.plsa import fold_in
from patchforest.settings.describing import Description, Reading

FORMAT = "patchforest model"
FORMAT_VERSION = 2
# Format 1 had one way of preparing pictures, and so did not store it.
_FORMAT_1_READING = Reading(pages="first", declared=False, own_scale="extremes")


@dataclass(frozen=True)
class Answers:
    probabilities: Floats  # (images, classes); all but even for an unfamiliar image
    unfamiliarity: Floats  # (images,) 0 if the model has no read-out, or is of format 1

    @property
    def unfamiliar(self) -> Bools:
        return self.unfamiliarity > 1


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
    operating_point: OperatingPoint | None = None
    broad: bool | None = None  # whether the evidence is too spread out for the detector

    @property
    def detector(self) -> Detector | None:
        """None for the paper's method and for format 1, whose maps come from the topics."""
        return self.readout.pooling.detector if self.readout else None

    def heatmap(self, patches: Patches, label: int) -> Floats:
        """The evidence for class number `label`, from 0 to 1, over the image that was described."""
        if self.broad or not self.detector:
            return topic_map(self.forest, self.topics, patches, label)
        scores = self.detector.scores(sites_of(patches))[label]
        return self.detector.heat(resized(scores, (patches.tokens or patches).shape, CUBIC), label)

    def probabilities(self, patches: Patches) -> Floats:
        """p(c|d) of one image."""
        return self.classify([patches])[0]

    def classify(self, images: Images) -> Floats:
        return self.answer(images).probabilities

    def answer(self, images: Images, temperature: float | None = None) -> Answers:
        """An image's answer does not depend on the other images."""
        n, readout = len(images), self.readout
        if not n:
            return Answers(np.empty((0, len(self.classes)), np.float32), np.empty(0))

        def measure(i: int) -> tuple[Floats | Ints, float]:
            patches = images[i]
            return (
                readout.assess(patches) if readout else (self.forest.counts(patches.descriptors), 0)
            )

        measured = zip(*parallel.each(measure, range(n), "classifying" * (n > 1)), strict=True)
        rows, unfamiliarity = (np.array(part, np.float32) for part in measured)
        if readout:
            p = softmax(rows / (temperature or readout.temperature))
        else:
            p = class_probabilities(fold_in(rows, self.topics.p_w_given_z), self.topics.of_class)
        if self.operating_point:
            p = self.operating_point.applied(p, unfamiliarity > 1)
        return Answers(flattened(p, unfamiliarity), unfamiliarity)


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
    if descriptor == "dinov2":
        settings |= {"network_edge": settings.pop("min_edge"), "square": True}
    return {"reading": vars(_FORMAT_1_READING), descriptor: settings | {"spare_strips": False}}
