"""Typed labels, through the planner and the publishing of tables, without any learning between."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from patchforest.core.errors import InputError
from patchforest.data.collection import read_collection
from patchforest.data.labels.edits import Listed
from patchforest.data.labels.names import Place
from patchforest.data.tables import write_csv
from patchforest.settings.check import check
from support import table, texture_set, write_folder

RESULTS, HOME = Path("results/set"), Path("labels/set.csv")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    images, labels = texture_set(4)
    write_folder(
        tmp_path / "project/set", images, [x if i % 4 < 2 else None for i, x in enumerate(labels)]
    )
    monkeypatch.chdir(tmp_path / "project")


def plan(**config):
    return read_collection(check({"images": "set"} | config), Place("results", "labels"))


def labels_of(source):
    return {Path(p.path).name: p.known_label for p in source.pictures.pictures}


def run(meanwhile=lambda: None, **config):
    """Plan, and publish tables as a run would. Gives the labels used, and the closing lines."""
    source, report = plan(**config), Path("report")
    source.keeping.start()
    pictures = source.pictures.pictures
    confidence = sum(map(ord, str(labels_of(source)))) % 9973 / 1e4  # other labels, another model
    rows = [[p.path, p.known_label, "fine", confidence] for p in pictures]
    header = ["path", "label", "predicted", "confidence"]
    write_csv(report / "predictions.csv", header, rows)
    write_csv(report / "doubtful.csv", header, [row for row in rows if row[1]], "always")
    write_csv(report / "label_next.csv", header[:2], [r[:2] for r in rows if not r[1]], "always")
    meanwhile()
    digests = dict(zip((p.name for p in pictures), source.pictures.digests, strict=True))
    source.keeping.publish(report, Listed(digests, []))
    return labels_of(source), " ".join([*source.news, *source.notes])


def type_into(file, name, label, **own):
    rows = table(file).astype(object)
    chosen = rows.path.str.endswith(name)
    assert chosen.sum() == 1
    for column, value in {"label": label, **own}.items():
        rows.loc[chosen, column] = value
    rows.to_csv(file, index=False)


def test_labels_move_home_from_every_table_with_the_users_own_columns():
    run()
    type_into(RESULTS / "label_next.csv", "002.png", "Fine", note="sûr")
    type_into(RESULTS / "doubtful.csv", "000.png", "?")
    type_into(RESULTS / "predictions.csv", "004.png", "plain")
    assert labels_of(plan())["002.png"] == "fine"
    assert not HOME.parent.exists()
    labels, lines = run()
    assert [labels[f"00{i}.png"] for i in (0, 2, 4)] == [None, "fine", "plain"]
    assert table(HOME)[["path", "label", "note"]].values.tolist() == [
        ["002.png", "Fine", "sûr"], ["fine/000.png", "?", ""], ["medium/004.png", "plain", ""]
    ]  # fmt: skip
    for words in ("Moved 3", "New class: plain.", "overrides 2 labels"):
        assert words in lines
    assert run()[0] == labels


def test_typed_labels_win_over_label_files_and_a_run_with_fewer_says_so():
    Path("more.csv").write_text("path,label\n002.png,wide\n003.png,wide\nfine/000.png,wide\n")
    run(labels="more.csv")
    type_into(RESULTS / "predictions.csv", "002.png", "medium")
    labels, _ = run(labels="more.csv")
    assert [labels[f"00{i}.png"] for i in (0, 2, 3)] == ["wide", "medium", "wide"]
    assert "fewer labels than the last of its name: 7, down from 8" in run()[1]


@pytest.mark.parametrize("name", [None, "other"])
def test_the_suggestions_can_be_given_as_labels_round_after_round(name):
    run()
    for picture in ("002.png", "003.png"):
        type_into(RESULTS / "label_next.csv", picture, "wide")
        run()
        labels, _ = run(labels=str(RESULTS / "label_next.csv"), name=name)
    assert labels["002.png"] == labels["003.png"] == "wide"


def test_a_spreadsheet_that_stayed_open_undoes_no_later_correction():
    run()
    stale = (RESULTS / "predictions.csv").read_bytes()
    type_into(RESULTS / "doubtful.csv", "000.png", "wide")
    run()
    (RESULTS / "predictions.csv").write_bytes(stale)
    type_into(RESULTS / "predictions.csv", "002.png", "medium")
    labels, _ = run()
    assert (labels["000.png"], labels["002.png"]) == ("wide", "medium")


def test_suggestions_saved_as_a_workbook_are_taken_once():
    run()
    table(RESULTS / "label_next.csv")[:1].assign(label="wide").to_excel(RESULTS / "label_next.xlsx")
    assert run()[0]["002.png"] == "wide"
    type_into(HOME, "002.png", "fine")
    for _ in range(8):
        assert run()[0]["002.png"] == "fine"


@pytest.mark.parametrize(
    ("second", "message"),
    [("medium", "'wide' in .*label_next.* 'medium' in .*predictions"), ("wide", "'medum'")],
)
def test_a_conflict_or_a_slip_stops_the_run_and_changes_no_file(second, message):
    run()
    type_into(RESULTS / "label_next.csv", "002.png", "wide")
    type_into(RESULTS / "label_next.csv", "003.png", "medum")
    type_into(RESULTS / "predictions.csv", "002.png", second)
    with pytest.raises(InputError, match=message):
        run()
    assert "medum" in (RESULTS / "label_next.csv").read_text()


def test_a_label_stays_with_a_picture_saved_anew_but_not_with_its_name():
    rng = np.random.default_rng(0)
    photos = [
        Image.fromarray(rng.integers(256, size=(6, 6), dtype=np.uint8)).resize((90, 90))
        for _ in range(3)
    ]
    for i in (0, 1):
        photos[i].save(f"set/{i}.jpg")
    run()
    for i in (0, 1):
        type_into(RESULTS / "label_next.csv", f"{i}.jpg", "wide")
    run()
    photos[0].resize((60, 60)).save("set/0.jpg", quality=50)
    photos[2].save("set/1.jpg")
    labels, lines = run()
    assert (labels["0.jpg"], labels["1.jpg"]) == ("wide", None)
    assert "1 of the labels" in lines
    photos[1].save("set/renamed.jpg")
    assert run()[0]["renamed.jpg"] == "wide"


def test_a_renamed_picture_is_found_though_others_share_its_old_name():
    run()
    type_into(RESULTS / "label_next.csv", "002.png", "wide")
    run()
    Path("set/002.png").rename("set/renamed.png")
    for old in ("fine/000.png", "wide/008.png"):
        Path("set", old).rename(Path("set", old).with_name("002.png"))
    assert run()[0]["renamed.png"] == "wide"


def test_two_collections_never_share_a_file():
    run()
    type_into(RESULTS / "label_next.csv", "002.png", "wide")
    run()
    shutil.rmtree("results")
    write_folder(Path("other/set"), *texture_set(4, seed=1))
    shutil.copytree("set", "copy/set")
    assert (
        len({plan(images=images).keeping.place.name for images in ("set", "other/set", "copy/set")})
        == 3
    )
    with pytest.raises(InputError, match="of other pictures"):
        plan(images="other/set", name="set")
    shutil.rmtree("set")
    Path("other/set").rename("set")
    assert plan().keeping.place.name != "set"


def test_a_project_that_is_its_own_folder_of_pictures_keeps_its_name_when_renamed():
    os.chdir("set")
    run(images=".")
    type_into(RESULTS / "label_next.csv", "002.png", "wide")
    os.chdir(Path.cwd().rename(Path.cwd().with_name("renamed")))
    assert run(images=".")[0]["002.png"] == "wide"


def test_labels_typed_into_the_first_releases_suggestions_are_all_taken():
    RESULTS.mkdir(parents=True)
    stamp = f'{{"origin": "{Path.cwd()}/set", "report": "0", "files": {{}}}}'
    (RESULTS / ".published.json").write_text(stamp)
    rows = [
        f"{Path.cwd()}/set/{name}" for name in ("003.png,", "002.png,wide", "fine/000.png,wide")
    ]
    (RESULTS / "label_next.csv").write_text("\n".join(["path,label", *rows]))
    os.chdir(Path.cwd().rename(Path.cwd().with_name("moved")))
    labels, _ = run()
    assert [labels[f"00{i}.png"] for i in (0, 2, 3)] == ["wide", "wide", None]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("seed", range(12))
def test_no_sequence_of_typing_rerunning_killing_and_moving_loses_a_label(seed, monkeypatch):
    rng, rename = np.random.default_rng(seed), Path.replace
    expected, pending = run()[0], set()
    shown = {name: name for name in expected}  # each picture's name when the tables were written

    def type_one():
        files = [f for f in (*RESULTS.glob("[dlp]*.csv"), HOME) if f.exists()]
        rows = table(file := files[rng.integers(len(files))]) if files else pd.DataFrame()
        if len(rows):
            row = rows.iloc[rng.integers(len(rows))]
            name, label = shown[Path(row.path).name], rng.choice(["fine", "medium", "wide", "?"])
            keeps_two_classes = name[-7:] not in ("001.png", "005.png")
            if keeps_two_classes and name not in pending and label != row.label:
                type_into(file, row.path, label)
                expected[name] = None if label == "?" else label
                pending.add(name)

    def kill_at(writes):
        def replace(path, target):
            if not next(writes, False):
                raise Killed
            return rename(path, target)

        return replace

    for step in range(40):
        action = rng.choice(
            ["type", "run", "kill", "rename", "move", "clear"], p=[0.4, 0.15, 0.2, 0.1, 0.1, 0.05]
        )
        if action == "type":
            type_one()
        elif action == "kill":
            with monkeypatch.context() as patch, suppress(Killed):
                patch.setattr(Path, "replace", kill_at(iter([True] * rng.integers(14))))
                run(type_one)
        elif action == "rename":
            old = rng.choice(sorted(Path("set").rglob("*.png")))
            new = old.rename(old.with_name(f"{step}-{old.name}")).name
            shown = {a: new if b == old.name else b for a, b in shown.items()} | {new: new}
            expected[new] = expected.pop(old.name)
            pending |= {new} if old.name in pending else set()
        elif action == "move":
            os.chdir(Path.cwd().rename(Path.cwd().with_name(f"moved {step}")))
        else:
            run()
            pending.clear()
            if action == "clear":
                shutil.rmtree("results")
        assert labels_of(plan()) == expected, (step, action)
