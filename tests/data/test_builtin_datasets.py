from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from patchforest.core.errors import InputError
from patchforest.data.builtin.datasets import dataset_manifest, fetch, is_present

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("data")
    fetch("demo", data_dir)
    return dataset_manifest("demo", data_dir).pictures


def test_the_demo_has_six_classes_of_forty_pictures(demo):
    assert list(Counter(picture.label for picture in demo).values()) == [40] * 6
    with Image.open(demo[0].path) as image:
        assert (image.size, image.mode) == ((128, 128), "RGB")


def test_demo_regions_are_small_and_scattered(demo):
    masks = np.array([np.array(Image.open(picture.mask)) for picture in demo])
    assert set(np.unique(masks)) == {0, 255}
    cover = (masks > 0).mean(axis=(1, 2))
    assert cover.min() > 0.05 and cover.max() < 0.55
    centers = np.array([np.argwhere(mask).mean(axis=0) for mask in masks])
    assert (centers.std(axis=0) > 15).all()


def test_the_demo_is_the_same_every_time(demo, tmp_path):
    fetch("demo", tmp_path)
    for first, second in zip(demo, dataset_manifest("demo", tmp_path).pictures, strict=True):
        assert Path(first.path).read_bytes() == Path(second.path).read_bytes()


def test_msrc_says_where_to_put_it(tmp_path):
    with pytest.raises(InputError, match="msrc/images/<class>"):
        fetch("msrc", tmp_path)


def test_a_folder_that_holds_something_else_is_left_alone(tmp_path):
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/notes.txt").touch()
    with pytest.raises(InputError, match="Move it away"):
        fetch("demo", tmp_path)


def test_voc_boxes_are_rounded_clipped_and_free_of_parts(tmp_path):
    def element(tag, name, box, inner=""):
        edges = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
        bounds = "".join(f"<{edge}>{value}</{edge}>" for edge, value in edges)
        return f"<{tag}>{inner}<name>{name}</name><bndbox>{bounds}</bndbox></{tag}>"

    voc = tmp_path / "voc2008/VOCdevkit/VOC2008"
    for folder in ("ImageSets/Main", "Annotations", "JPEGImages"):
        (voc / folder).mkdir(parents=True)
    (voc / "ImageSets/Main/train.txt").write_text("a\nlost\n")
    Image.new("RGB", (100, 80)).save(voc / "JPEGImages/a.jpg")
    (voc / "Annotations/a.xml").write_text(
        "<annotation><size><width>500</width><height>500</height></size>"
        + element("object", "person", (1, 4.7, 30, 40), element("part", "head", (2, 2, 22, 22)))
        + element("object", "bus", (51, 41, 300, 300))
        + element("object", "cat", (1, 1, 10, 50))
        + "</annotation>"
    )
    manifest = dataset_manifest("cpascal", tmp_path)
    found = [(p.label, p.box, p.group) for p in manifest.pictures]
    assert found == [("person", (0, 4, 30, 40), "a"), ("bus", (50, 40, 100, 80), "a")]
    assert [Path(path).name for path, _ in manifest.skipped] == ["lost.jpg"]


@pytest.mark.parametrize(
    ("name", "n_pictures", "n_classes", "smallest"),
    [("scene15", 4485, 15, 210), ("cpascal", 4450, 20, 73), ("msrc", 405, 14, 15)],
)
def test_the_real_datasets_have_their_known_sizes(name, n_pictures, n_classes, smallest):
    if not is_present(name, DATA):
        pytest.skip(f"{name} is not under {DATA}")
    pictures = dataset_manifest(name, DATA).pictures
    sizes = Counter(picture.label for picture in pictures)
    assert len({picture.name for picture in pictures}) == n_pictures
    assert (len(sizes), min(sizes.values())) == (n_classes, smallest)
    assert all(bool(picture.mask) == (name == "msrc") for picture in pictures)
