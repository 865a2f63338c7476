"""What reruns after each kind of change. Every case starts from a copy of one finished run."""

import os
import shutil
import signal
import subprocess
import time

import pytest
from PIL import Image

from support import ROOT, command, jobs, snakemake, table, texture_set, write_folder

BASE = {"images": "pictures", "train_per_class": 5}
LAST = {"model", "judge", "heatmaps", "report", "publish"}
STEPS = ("forest", "encode", "readout", "plsa", "soft_labels", "evaluate")


def iteration(i):
    return {f"{step}_{i}" for step in STEPS}


TRAINING = {"split", "sample"} | iteration(0) | iteration(1) | LAST


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    home = tmp_path_factory.mktemp("reruns")
    write_folder(home / "work/pictures", *texture_set(8))
    snakemake(home / "work", **BASE)
    shutil.copytree(home / "work", home / "saved")
    return home


@pytest.fixture
def work(finished):
    shutil.rmtree(finished / "work")
    return shutil.copytree(finished / "saved", finished / "work")


def ran(work, *options, **config):
    return jobs(snakemake(work, *options, **BASE | config))


def predictions(work):
    return (work / "results/pictures/predictions.csv").read_text()


def test_nothing_a_comment_or_the_number_of_cores_reruns_nothing(work):
    (work / "mine.yaml").write_text("# a comment\nseeds: [0]\n")
    assert not ran(work, "--configfile", work / "mine.yaml", cores=1)


def test_the_number_of_topics_reruns_from_plsa_0_and_switching_back_only_publishes(work):
    before = predictions(work)
    later = {"plsa_0", "soft_labels_0", "evaluate_0"} | iteration(1) | LAST
    assert set(ran(work, n_topics=3)) == later
    assert predictions(work) != before
    assert set(ran(work)) == {"publish"}
    assert predictions(work) == before


def test_one_more_iteration_runs_only_that_and_what_follows(work):
    assert set(ran(work, iterations=2)) == iteration(2) | LAST


def test_one_more_seed_runs_only_that_seed(work):
    assert ran(work, seeds="[0,1]") == dict.fromkeys(TRAINING - {"judge", "heatmaps"}, 1)


def test_another_method_with_the_same_descriptors_runs_only_itself(work):
    assert set(ran(work, method="[enhanced,label_spreading]")) == {"baseline", "report", "publish"}


@pytest.mark.parametrize("name", ["added.png", "000.png"])
def test_an_image_added_or_replaced_under_the_same_date_costs_one_sift_job(work, name):
    status, path = (work / "pictures/fine/000.png").stat(), work / "pictures/fine" / name
    Image.fromarray(texture_set(1, seed=9)[0][0]).save(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert ran(work) == dict.fromkeys({"sift", "survey"} | TRAINING, 1)


def test_an_image_removed_moved_or_relabelled_costs_no_sift(work):
    (work / "pictures/fine/000.png").unlink()
    (work / "pictures/fine/001.png").rename(work / "pictures/wide/001.png")
    (work / "fix.csv").write_text("path,label\nfine/002.png,medium\n")
    assert set(ran(work, labels="fix.csv")) == {"survey"} | TRAINING
    labels = table(work / "results/pictures/predictions.csv").set_index("path").label
    assert labels[f"{work}/pictures/fine/002.png"] == "medium"
    assert len(labels) == 23


def test_images_added_under_predict_cost_no_training(work):
    for n in (1, 2):
        write_folder(work / "new", texture_set(n, seed=9)[0], [None] * 3 * n)
        assert set(ran(work, predict="new")) == {"sift", "predict", "report", "publish"}
        assert predictions(work).count(",new,") == 3 * n


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("report/layout.html", {"report", "publish"}),
        ("topics/soft_labels.py", {"soft_labels_0"} | iteration(1) | LAST),
    ],
)
def test_a_change_of_code_reruns_that_stage_and_what_follows(work, tmp_path, file, expected):
    for name in ("workflow", "profiles", "envs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    with (tmp_path / "workflow/patchforest" / file).open("a") as source:
        source.write("\n")
    assert set(ran(work, "-n", root=tmp_path)) == expected


def test_a_deleted_result_is_published_again_even_without_snakemakes_records(work):
    shutil.rmtree(work / ".snakemake")
    (work / "results/pictures/report.html").unlink()
    assert set(ran(work)) == {"publish"}


def test_files_cut_short_are_rebuilt(work):
    before = predictions(work)
    for path in (*work.glob("results/.cache/sift/*"), *work.glob("results/.cache/readout_1/*")):
        os.truncate(path, path.stat().st_size // 2)
    assert {"sift", "readout_1"} < set(ran(work, tolerance=0))
    assert predictions(work) == before


def test_clean_frees_only_what_no_result_needs(work):
    ran(work, iterations=0)
    (mine := work / "results/.cache/report/mine.txt").touch()
    assert "Freed" in snakemake(work, "clean", **BASE)
    assert not list(work.glob("results/.cache/forest_1/*"))
    assert list(work.glob("results/.cache/sift/*"))
    assert mine.exists()
    assert not ran(work, iterations=0)


def test_a_full_disk_gets_a_clear_message_and_leaves_no_half_file(work):
    shutil.rmtree(work / "results/.cache")
    limited = ["bash", "-c", 'ulimit -f 200; exec "$@"', "bash", *command(work, **BASE)]
    done = subprocess.run(limited, capture_output=True, text=True)
    assert "The disk is full" in done.stderr
    assert not list(work.glob("results/.cache/sift/*"))


def test_a_second_run_is_refused_and_a_killed_one_resumes_by_itself(work):
    before = predictions(work)
    shutil.rmtree(work / "results")
    first = subprocess.Popen(
        command(work, **BASE), stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        while not list(work.glob("results/.cache/forest_0/*")):
            assert first.poll() is None
            time.sleep(0.02)
        os.killpg(first.pid, signal.SIGSTOP)
        assert "Another run is at work" in snakemake(work, ok=False, **BASE)
    finally:
        os.killpg(first.pid, signal.SIGKILL)
        first.wait()
    assert "sift" not in ran(work)
    assert predictions(work) == before
