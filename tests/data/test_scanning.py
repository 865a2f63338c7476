import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from patchforest.core.errors import InputError
from patchforest.data.groups import with_groups
from patchforest.data.labels.relabel import relabel_from
from patchforest.data.manifest import Manifest, Picture
from patchforest.data.scan import scan_images, scan_unlabeled
from patchforest.data.sides import settle, side_with_labels
from patchforest.data.tables import write_csv


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def table(path, *lines, header="path,label"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([header, *lines]), encoding="utf-8")
    return path


def settled(source):
    manifest = scan_images(source)
    return settle(manifest, side_with_labels(manifest))


def column(manifest, field="label"):
    return [getattr(picture, field) for picture in manifest.pictures]


def test_the_first_subfolder_is_the_class(tmp_path):
    labels = {
        "=<b>{é}/1.PNG": "=<b>{é}",
        "Unlabelled/cow/1.jpg": None,
        "cow/day1/1.jpg": "cow",
        "cow/day2/1.jpg": "cow",
        "loose.heic": None,
    }
    expected = [Picture(str(tmp_path / name), label) for name, label in labels.items()]
    assert scan_images(touch(tmp_path, *labels)) == Manifest(expected)


def test_litter_and_ignored_folders_leave_no_trace(tmp_path):
    touch(tmp_path, "cow/1.jpg", "cow/._1.jpg", "cow/Thumbs.db", "__MACOSX/cow/1.jpg", "notes.txt")
    touch(tmp_path, ".ipynb_checkpoints/1.jpg", "results/run/heatmaps/1.png")
    manifest = scan_images(tmp_path, ignore=[tmp_path / "results"])
    assert manifest == Manifest([Picture(str(tmp_path / "cow/1.jpg"), "cow")])


def test_unreadable_formats_and_broken_links_are_skipped_with_a_reason(tmp_path):
    touch(tmp_path, "cow/1.jpg", "cow/2.CR2", "cow/3.nd2")
    (tmp_path / "cow/4.jpg").symlink_to("gone.jpg")
    skipped = scan_images(tmp_path).skipped
    for (_, reason), word in zip(skipped, ["RAW", "microscope", "link"], strict=True):
        assert word in reason


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "set/cow/1.jpg", "elsewhere/1.jpg")
    (tmp_path / "set/sheep").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "set")
    (tmp_path / "set/cow/up").symlink_to(tmp_path)
    assert column(scan_images(tmp_path / "set")) == ["cow", "sheep"]


@pytest.mark.parametrize(
    "expected",
    [
        {"test/Cow": ("cow", "test"), "train/cow": ("cow", "train"), "unlabeled": (None, None)},
        {"test/a": ("a", "test"), "train/a": ("a", "train"), "val/a": ("a", "train")},
        {"Training_set/a": ("a", "train"), "Validation/a": ("a", "test")},
        {"train/a": ("a", None), "train/b": ("b", None), "val/images": (None, None)},
        {"train/a": ("a", None), "train/b": ("b", None), "val/other": (None, None)},
        {"test/a": ("a", None), "test/b": ("b", None), "train/a": ("a", None)},
        {"data/test/a": ("a", "test"), "data/train/images/a": ("a", "train")},
        {"images/a": ("a", None), "images/b": ("b", None)},
        {"train/a": ("a", None)},
        {"bus/day1": ("bus", None), "train/day1": ("train", None)},
    ],
)
def test_split_folders_are_told_from_classes(tmp_path, expected):
    manifest, _ = settled(touch(tmp_path, *(f"{folder}/1.jpg" for folder in expected)))
    assert [(p.label, p.split) for p in manifest.pictures] == list(expected.values())


def test_a_split_that_is_set_aside_says_so(tmp_path):
    manifest, _ = settled(touch(tmp_path, "train/a/1.jpg", "test/a/2.jpg", "test/b/3.jpg"))
    assert "set aside" in manifest.notes[0]


@pytest.mark.parametrize("place", ["test", "test/images", "test/unknown"])
def test_test_pictures_without_a_label_are_only_classified(tmp_path, place):
    manifest, new = settled(touch(tmp_path, "train/a/1.jpg", "train/b/2.jpg", f"{place}/3.jpg"))
    assert (column(manifest), new) == (["a", "b"], [Picture(str(tmp_path / place / "3.jpg"))])


def test_test_folders_that_name_no_training_class_are_refused(tmp_path):
    touch(tmp_path, "train/a/1.jpg", "train/b/2.jpg", "test/0/3.jpg", "test/1/4.jpg")
    with pytest.raises(InputError, match=r"No subfolder of test \(0, 1\)"):
        scan_images(tmp_path)


def test_metadata_labels_the_pictures_of_its_folder(tmp_path):
    touch(tmp_path, "train/1.jpg", "train/day2/2.jpg", "train/day2/3.jpg", "test/1.jpg")
    table(tmp_path / "train/metadata.csv", "1.jpg,a", "day2/2.jpg,b", header="file_name,label")
    (tmp_path / "test/metadata.jsonl").write_text('{"file_name": "1.jpg", "label": "b"}\n')
    found = [(p.label, p.split) for p in settled(tmp_path)[0].pictures]
    assert found == [("b", "test"), ("a", "train"), ("b", "train"), (None, "train")]


@pytest.mark.parametrize("header", ["file_name,label", "file_name,caption"])
def test_metadata_that_adds_no_label_leaves_the_folders_classes(tmp_path, header):
    table(
        touch(tmp_path, "a/1.jpg", "b/2.jpg") / "metadata.csv",
        "a/1.jpg,0",
        "b/2.jpg,1",
        header=header,
    )
    assert column(scan_images(tmp_path)) == ["a", "b"]


@pytest.mark.parametrize(
    ("picture", "other", "is_mask"),
    [
        ("a/{}.jpg", "a/{}_mask.png", True),
        ("a/{}.png", "a/mask_{}.png", True),
        ("a/{}.jpg", "a/{}.png", True),
        ("images/a/{}.jpg", "masks/a/{}.png", True),
        ("a/{}.png", "a_ground_truth/{}_gt.png", True),
        ("a/{}.jpg", "a/{}.png", False),
        ("bare/{}.png", "mask/{}.png", False),
        ("bare/{}.png", "mask/x{}_mask.png", False),
    ],
)
def test_masks_are_told_from_pictures(tmp_path, picture, other, is_mask):
    rng = np.random.default_rng(0)
    for i in range(2):
        for name in (picture, other):
            pixels = rng.integers(256, size=(40, 40), dtype=np.uint8)
            pixels = np.sort(pixels > 99) if is_mask and name == other else pixels
            Image.fromarray(pixels).save(touch(tmp_path, name.format(i)) / name.format(i))
    manifest = scan_images(tmp_path)
    assert len(manifest.pictures) == (2 if is_mask else 4)
    assert [reason[:6] for _, reason in manifest.skipped] == ["a mask"] * 2 * is_mask
    assert not is_mask or column(manifest) == ["a", "a"]


@pytest.mark.parametrize(
    ("names", "group"),
    [
        (["a/p1/1.jpg", "a/p2/x/1.jpg", "b/p1/1.jpg"], "2"),
        (["p1/a/1.jpg", "p2/a/1.jpg", "p1/b/1.jpg"], "1"),
        (["a/p1_1.jpg", "a/p2_1.jpg", "b/x p1_2.jpg"], r"p\d"),
        (["a/1-p1.jpg", "a/2-p2.jpg", "b/3-p1.jpg"], r"\d-(.+)\."),
    ],
)
def test_groups_come_from_a_level_or_a_pattern(tmp_path, names, group):
    manifest = with_groups(scan_images(touch(tmp_path, *names), group=group), group, str(tmp_path))
    found = sorted((p.label, p.group) for p in manifest.pictures)
    assert found == [("a", "p1"), ("a", "p2"), ("b", "p1")]


@pytest.mark.parametrize(
    ("group", "message"),
    [("1", "no class is left"), ("3", "fits no"), ("jpg", "every picture"), ("(", "not a regular")],
)
def test_a_group_that_cannot_be_meant_is_refused(tmp_path, group, message):
    touch(tmp_path, "a/p1/1.jpg", "a/p2/1.jpg", "b/p3/1.jpg")
    with pytest.raises(InputError, match=message):
        with_groups(scan_images(tmp_path, group=group), group, str(tmp_path))


def test_ids_are_found_without_folder_suffix_or_leading_zeros(tmp_path):
    touch(tmp_path, "train_images/007.png", "train_images/x/a.b.JPG", "test_images/007.png")
    manifest = scan_images(
        table(tmp_path / "train.csv", "7,cow", "a.b,bus", "9,bus", header="id,label")
    )
    assert [Path(p.path).relative_to(tmp_path).parts[0] for p in manifest.pictures] == [
        "train_images"
    ] * 2
    assert (column(manifest), len(manifest.skipped)) == (["cow", "bus"], 1)
    with pytest.raises(InputError, match=r"'007' could be .*test_images.* or .*train_images"):
        scan_images(table(tmp_path / "all.csv", "007,cow", header="id,label"))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["a", "-1", "Unlabeled", "?"], ["a", None, None, None]),
        (["0", "1", "-1.0", "nan"], ["0", "1", None, None]),
        (["1", "-1", "unlabelled", "1"], ["1", "-1", None, "1"]),
        (["-2", "-1", "NA", "None"], ["-2", "-1", "NA", "None"]),
    ],
)
def test_marks_for_no_label_are_no_classes(tmp_path, labels, expected):
    touch(tmp_path, *(f"{i}.jpg" for i in range(4)))
    rows = (f"{i}.jpg,{label}" for i, label in enumerate(labels))
    assert column(scan_images(table(tmp_path / "a.csv", *rows))) == expected


def test_a_folder_beside_train_and_test_is_reported(tmp_path):
    manifest = scan_images(touch(tmp_path, "train/a/1.jpg", "test/a/1.jpg", "old/a/1.jpg"))
    assert [path for path, _ in manifest.skipped] == [str(tmp_path / "old/a/1.jpg")]


@pytest.mark.parametrize("scan", [scan_images, scan_unlabeled])
def test_a_source_with_no_pictures_names_the_cause(tmp_path, scan):
    with pytest.raises(InputError, match="does not exist"):
        scan(tmp_path / "gone")
    with pytest.raises(InputError, match="no pictures"):
        scan(tmp_path)
    with pytest.raises(InputError, match="NIfTI"):
        scan(touch(tmp_path, "a/1.nii"))
    with pytest.raises(InputError, match="Unpack"):
        scan(touch(tmp_path, "a.zip") / "a.zip")


def test_pictures_to_predict_have_no_label(tmp_path):
    expected = Manifest([Picture(str(touch(tmp_path, "cow/1.jpg") / "cow/1.jpg"))])
    assert scan_unlabeled(tmp_path) == scan_unlabeled(tmp_path / "cow/1.jpg") == expected


def test_a_csv_lists_pictures_relative_to_itself(tmp_path):
    touch(tmp_path, "x/1.jpg", "x/e\u0301.jpg", "3.jpg")
    rows = ["x\\1.jpg,cow,Test,p1", "./x/é.jpg,NA,train,", f"{tmp_path}/3.jpg,,,", "4.jpg,cow,,"]
    manifest = scan_images(table(tmp_path / "a.csv", *rows, header="path,label,split,group"))
    found = [(p.label, p.split, p.group) for p in manifest.pictures]
    assert found == [(None, None, None), ("cow", "test", "p1"), ("NA", "train", None)]
    assert manifest.skipped == [(str(tmp_path / "4.jpg"), "file not found (a.csv, line 5)")]


def test_repeated_rows_count_once_unless_they_disagree(tmp_path):
    touch(tmp_path, "1.jpg", "2.jpg")
    rows = ["1.jpg,cow", "1.jpg,cow", "1.jpg,", "2.jpg,cow", "2.jpg,sheep"]
    manifest = scan_images(table(tmp_path / "a.csv", *rows))
    assert column(manifest) == ["cow"]
    assert "lines 5, 6" in manifest.skipped[0][1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["x/1.jpg,cow,"], "looked at /.*/x/1.jpg"),
        (["1.jpg,cow,holdout"], "line 2.*'holdout'"),
        (["1.jpg,cow,", "2.jpg,Cow,"], "'cow' .line 2. and 'Cow' .line 3."),
        ([], "lists no pictures"),
    ],
)
def test_an_unusable_csv_names_the_cause(tmp_path, rows, message):
    touch(tmp_path, "1.jpg", "2.jpg")
    with pytest.raises(InputError, match=message):
        scan_images(table(tmp_path / "a.csv", *rows, header="path,label,split"))


@pytest.fixture
def root(tmp_path):
    return touch(tmp_path / "set", "007/1.jpg", "brown cow/1.jpg", "x.jpg")


def overlaid(root, *files):
    csvs = [table(root.parent / f"labels/{i}.csv", *rows) for i, rows in enumerate(files)]
    manifest = scan_images(root)
    for csv in csvs:
        manifest = relabel_from(manifest, csv, str(root))
    return manifest


def test_later_labels_win_and_empty_ones_change_nothing(root):
    first = ["x.jpg,cat", "../set/007/1.jpg,cat"]
    manifest = overlaid(root, first, [f"{root}/x.jpg,dog", "007/1.jpg,"], ["gone.jpg,"])
    assert column(manifest, "given") == ["cat", None, "dog"]
    assert column(manifest) == ["007", "brown cow", None]


def test_a_respelt_label_means_the_existing_class(root):
    manifest = overlaid(root, ["x.jpg,Brown  Cow", "brown cow/1.jpg,7"])
    assert column(manifest, "given") == [None, "007", "brown cow"]


def test_a_question_mark_withdraws_a_label_and_overrides_are_reported(root):
    manifest = overlaid(root, ["007/1.jpg,?", "brown cow/1.jpg,-1", "x,cat"])
    assert column(manifest, "known_label") == [None, "brown cow", "cat"]
    assert manifest.notes == ["0.csv overrides 1 label: 1.jpg (007 to none)."]


def test_a_label_between_two_classes_is_refused(root):
    with pytest.raises(InputError, match="'brown cow' or 'browncow'"):
        overlaid(touch(root, "browncow/1.jpg"), ["x.jpg,Brown Cow"])


def test_two_labels_for_a_picture_in_one_file_are_refused(root):
    with pytest.raises(InputError, match=r"line 3.*line 2"):
        overlaid(root, ["x.jpg,cat", "./x.jpg,dog"])


def test_new_pictures_are_added_and_missing_ones_skipped(root):
    touch(root.parent, "labels/new.jpg")
    manifest = overlaid(root, ["new.jpg,cat", "gone.jpg,cat"])
    assert manifest.pictures[0] == Picture(str(root.parent / "labels/new.jpg"), given="cat")
    assert [Path(path).name for path, _ in manifest.skipped] == ["gone.jpg"]


def test_a_picture_reached_through_a_link_is_not_added_again(root):
    (root.parent / "link").symlink_to(root)
    assert column(overlaid(root, ["../link/x.jpg,cat"]), "given") == [None, None, "cat"]


def test_labels_that_match_nothing_show_where_they_were_looked_for(root):
    with pytest.raises(InputError, match=r"labels/gone\.jpg and /.*/set/gone\.jpg"):
        overlaid(root, ["gone.jpg,cat"])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode file names")
def test_names_that_we_wrote_are_matched_again(tmp_path):
    pictures = [Picture("/a/1.jpg", box=(1, 2, 30, 40)), Picture("/a/caf\udce9.jpg")]
    write_csv(tmp_path / "a.csv", ["path", "label"], [(p.name, "=cat") for p in pictures])
    manifest = relabel_from(Manifest(pictures), tmp_path / "a.csv", str(tmp_path))
    assert column(manifest, "given") == ["=cat", "=cat"]
