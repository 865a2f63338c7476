import sys
from pathlib import Path

import pytest

from patchforest.data.manifest import Manifest, Picture
from patchforest.data.scan import overlay_labels, scan_images, scan_unlabeled
from patchforest.data.tables import write_csv
from patchforest.errors import InputError


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def table(path, *lines, header="path,label"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([header, *lines]), encoding="utf-8")
    return path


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
    touch(tmp_path, "cow/1.jpg", "cow/2.CR2", "cow/3.dcm")
    (tmp_path / "cow/4.jpg").symlink_to("gone.jpg")
    skipped = scan_images(tmp_path).skipped
    for (_, reason), word in zip(skipped, ["RAW", "DICOM", "link"], strict=True):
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
        {"test": (None, None), "train/a": ("a", None)},
        {"train/a": ("a", None)},
        {"bus/day1": ("bus", None), "train/day1": ("train", None)},
    ],
)
def test_split_folders_are_told_from_classes(tmp_path, expected):
    manifest = scan_images(touch(tmp_path, *(f"{folder}/1.jpg" for folder in expected)))
    assert [(p.label, p.split) for p in manifest.pictures] == list(expected.values())


def test_a_folder_beside_train_and_test_is_reported(tmp_path):
    manifest = scan_images(touch(tmp_path, "train/a/1.jpg", "test/a/1.jpg", "old/a/1.jpg"))
    assert [path for path, _ in manifest.skipped] == [str(tmp_path / "old/a/1.jpg")]


@pytest.mark.parametrize("scan", [scan_images, scan_unlabeled])
def test_a_source_with_no_pictures_names_the_cause(tmp_path, scan):
    with pytest.raises(InputError, match="does not exist"):
        scan(tmp_path / "gone")
    with pytest.raises(InputError, match="no pictures"):
        scan(tmp_path)
    with pytest.raises(InputError, match="DICOM"):
        scan(touch(tmp_path, "a/1.dcm"))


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
    return overlay_labels(scan_images(root), csvs, root)


def test_later_labels_win_and_empty_ones_change_nothing(root):
    first = ["x.jpg,cat", "../set/007/1.jpg,cat"]
    manifest = overlaid(root, first, [f"{root}/x.jpg,dog", "007/1.jpg,"], ["gone.jpg,"])
    assert column(manifest, "given") == ["cat", None, "dog"]
    assert column(manifest) == ["007", "brown cow", None]


def test_a_respelt_label_means_the_existing_class(root):
    manifest = overlaid(root, ["x.jpg,Brown  Cow", "brown cow/1.jpg,7"])
    assert column(manifest, "given") == [None, "007", "brown cow"]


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
    manifest = overlay_labels(Manifest(pictures), [tmp_path / "a.csv"], tmp_path)
    assert column(manifest, "given") == ["=cat", "=cat"]
