"""`patchforest label`, through its server and in Chromium, and the same loop by files."""

import re
import signal
import socket
from collections import Counter
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pytest
from PIL import Image

from patchforest import load
from sitting import Sitting, browser
from support import PERIODS, SMALL, jobs, snakemake, table, texture_set

NAMES = {"fine": "<img src=x onerror=alert(1)>", "medium": "../דק", "wide": "=wide"}
SETTINGS = SMALL | {"descriptor": "sift", "iterations": 0, "folds": 2, "controls": "[]"}


@pytest.fixture(scope="module")
def unsorted(tmp_path_factory):
    """A file's name starts with its true class."""
    folder = tmp_path_factory.mktemp("unsorted") / "stripes"
    folder.mkdir()
    for i, (image, label) in enumerate(zip(*texture_set(25), strict=True)):
        Image.fromarray(image).save(folder / f"{label}_{i}.png")
    (folder / "broken.png").write_text("no picture")
    return folder


def sitting_at(directory, folder):
    keys = SETTINGS | {"images": folder, "cache_dir": folder.parent / "cache"}
    return Sitting(directory, *(f"{key}={value}" for key, value in keys.items()))


def truth(name):
    return Path(name).name.partition("_")[0]


def labels_in(directory):
    rows = table(directory / "labels/stripes.csv")
    return dict(zip(rows.path, rows.label, strict=True))


def test_from_no_label_to_a_model_and_a_sorted_folder_by_keyboard(tmp_path, unsorted):
    before = {path: path.read_bytes() for path in unsorted.iterdir()}
    with browser() as chromium, sitting_at(tmp_path, unsorted) as sitting:
        from playwright.sync_api import expect

        expect.set_options(timeout=60_000)
        page, faults = chromium.new_page(viewport={"width": 380, "height": 760}), []
        for event in ("pageerror", "dialog"):
            page.on(event, faults.append)
        page.on(
            "request", lambda r: r.url.startswith((sitting.address, "data:")) or faults.append(r)
        )
        sitting.fresh()
        page.goto(sitting.address)
        large, status, press = page.locator("#large"), page.locator("#status"), page.keyboard.press
        expect(page.locator("#name")).to_be_focused()
        classes, accepted, hidden = [], 0, 0
        for n in range(1, 27):
            expect(status).to_have_attribute("data-fresh", "true")
            name, said = NAMES[truth(large.get_attribute("alt"))], page.inner_text("#caption")
            hidden += "at random" in said and name not in said
            if said.startswith(f"Guess: {name}"):
                press("Enter")
                accepted += 1
            elif name in classes:
                press(str(classes.index(name) + 1))
            else:
                if classes:
                    press("n")
                page.keyboard.insert_text(name)
                press("Enter")
                classes.append(name)
            expect(status).to_contain_text(f"{n} of 75")
            assert len(labels_in(tmp_path)) == n
        assert accepted > 3
        assert hidden == (table(tmp_path / "labels/stripes.csv").random == "yes").sum() >= 8
        expect(status).to_contain_text(re.compile(r"About 9\d% of the rest"))

        skipped = large.get_attribute("alt")
        press("s")
        expect(large).not_to_have_attribute("alt", skipped)
        press("u")
        expect(status).to_contain_text("25 of 75")

        press("a")
        page.select_option("[name=show]", "unlabelled")
        page.fill("[name=text]", "WIDE")
        tiles = page.locator("#grid figure")
        expect(tiles).to_have_count(25 - sum(truth(name) == "wide" for name in labels_in(tmp_path)))
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        tiles.first.focus()
        for key in ("Space", "Shift+ArrowRight", "Enter"):
            press(key)
        expect(status).to_contain_text("27 of 75")
        for key in "zh":
            press(key)
        expect(large).to_have_js_property("naturalWidth", 96)  # the picture, and its heat map
        press("x")
        expect(status).to_contain_text("26 of 75")

        page.click("#edit")
        page.select_option("dialog select", NAMES["wide"])
        page.fill("dialog input", "broad")
        press("Enter")
        expect(page.locator("#classes")).to_contain_text("broad")

        page.click("#to-finish")
        expect(page.locator("#curve circle")).to_be_visible()
        page.click("#sort")
        expect(page.locator("#lines")).to_contain_text("Copied 75 pictures")
        page.click("#train")
        expect(page.locator("#lines")).to_contain_text("Report: ")
        assert not faults
        report = sitting.fetch("report.html").decode()
        (tmp_path / "fetched.h5").write_bytes(sitting.fetch("model.h5"))
    assert "<bdi>../דק</bdi>" in report
    assert str(unsorted.parent) not in report
    assert "without a label were taken for" in report
    assert set(load(tmp_path / "fetched.h5").classes_) == {NAMES["fine"], NAMES["medium"], "broad"}
    log = max(tmp_path.glob(".snakemake/patchforest/*.log")).read_text()
    assert not {"sift", "sketch"} & set(jobs(log))
    copies = list((tmp_path / "results/stripes/sorted").glob("*/*"))
    commonest = dict(Counter((truth(path), path.parent.name) for path in copies).most_common(3))
    assert len(copies) == 75
    assert len({folder for _, folder in commonest}) == 3
    assert sum(commonest.values()) >= 70
    assert {path: path.read_bytes() for path in unsorted.iterdir()} == before


def test_only_its_own_page_is_answered_and_only_with_the_runs_pictures(tmp_path, unsorted):
    with sitting_at(tmp_path, unsorted) as sitting:
        port, own = urlsplit(sitting.address).port, sitting.address
        assert sitting.fetch("state", Origin=f"http://127.0.0.1:{port}")
        for path, body, headers, code in (
            ("state", None, {"Host": f"example.org:{port}"}, 403),
            ("do/add", {"name": "x"}, {"Origin": "http://example.org"}, 403),
            ("picture/76/small", None, {}, 404),
            ("settings.yaml", None, {}, 404),
            ("..%2F..%2Fserver.py", None, {}, 404),
            ("do/label", {"labels": [[-1, "x"]]}, {}, 404),
            ("do/label", {"labels": [[0, "?"]]}, {}, 400),
            ("do/label", {"labels": 5}, {}, 400),
        ):
            with pytest.raises(HTTPError, match=str(code)):
                sitting.fetch(path, body, **headers)
        sitting.address = own[:-2] + "~/"
        with pytest.raises(HTTPError, match="403"):
            sitting.fetch("state")
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", port))
    assert not (tmp_path / "labels").exists()


def test_a_kill_two_servers_and_a_stale_spreadsheet_lose_no_label(tmp_path, unsorted):
    home = tmp_path / "labels/stripes.csv"
    with sitting_at(tmp_path, unsorted) as one:
        one.fresh()
        with sitting_at(tmp_path, unsorted) as two:
            one.do("label", labels=[[0, "mouse"], [1, "mouse"], [2, "mouse"]])
            opened = table(home)
            two.do("label", labels=[[3, "house"], [0, "house"]])
            one.do("label", labels=[[4, "house"]])
            two.fresh()
            two.process.send_signal(signal.SIGKILL)
        opened.loc[1, "label"] = "horse!"
        opened.drop(2).assign(note="mine").to_csv(home, index=False, sep=";", encoding="utf-16")
        state = one.until(lambda state: state["labelled"] == 4 and len(state["classes"]) == 3)
        assert {c["name"]: c["count"] for c in state["classes"]} == {
            "mouse": 0,
            "house": 3,
            "horse": 1,
        }
        merged = one.do("rename", old="horse", name="House")
        assert merged["classes"][-1] == {"name": "house", "count": 4}
        one.do("undo")
    assert Counter(x.rstrip("!") for x in labels_in(tmp_path).values()) == {"house": 3, "horse": 1}
    assert table(home).note.tolist().count("mine") == 2


def test_the_same_loop_works_by_files_and_tests_only_what_was_drawn_at_random(tmp_path, unsorted):
    keys = SETTINGS | {"images": unsorted, "cache_dir": unsorted.parent / "cache", "folds": 5}
    results = tmp_path / "results/stripes"

    def answer(rows):
        rows.assign(label=rows.path.map(truth)).to_csv(results / "label_next.csv", index=False)
        return snakemake(tmp_path, **keys)

    assert "the 76 pictures have no labels" in snakemake(tmp_path, **keys)
    first = table(results / "label_next.csv")
    assert set(first.path[:3].map(truth)) == set(PERIODS)
    assert (results / "report.html").read_text().count("<img") == 48
    assert len(table(results / "skipped.csv")) == 1
    assert "only one class" in answer(first[:1])
    assert "chosen for labelling" in answer(table(results / "label_next.csv")[:23])
    typed, predicted = table(tmp_path / "labels/stripes.csv"), table(results / "predictions.csv")
    tested = {Path(path).name for path in predicted.query("split == 'test'").path}
    assert tested == set(typed.query("random == 'yes'").path)
    assert 5 < len(tested) < 12
