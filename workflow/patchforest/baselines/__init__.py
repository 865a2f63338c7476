"""The systems that the paper compares itself with, and probes of a pretrained network."""

from patchforest.baselines import erc, kc, kspm, label_spreading, probe, scspm, tree_quantizer
from patchforest.baselines.task import Fitted, Task
from patchforest.core.arrays import Ints
from patchforest.features.patches import Images
from patchforest.settings.stages import BaselineSettings

_METHODS = {
    "erc": erc.fit,
    "tree_quantizer": tree_quantizer.fit,
    "kspm": kspm.fit,
    "kc": kc.fit,
    "scspm": scspm.fit,
    "scspm_flat": scspm.fit,
    "scspm_64": scspm.fit,
    "label_spreading": label_spreading.fit,
    "linear_probe": probe.fit_supervised,
    "self_trained_probe": probe.fit_self_trained,
}


def fit_baseline(
    images: Images, labels: Ints, groups: Ints, settings: BaselineSettings, seed: int
) -> Fitted:
    return _METHODS[settings.method](Task(images, labels, groups, settings, seed))
