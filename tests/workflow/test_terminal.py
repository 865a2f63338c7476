"""What `patchforest run` prints."""

import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress

import yaml

from patchforest.api.progress import Terminal
from patchforest.api.run import snakemake_arguments
from support import SMALL


def start(directory, *arguments, **options):
    line = [sys.executable, "-m", "patchforest", "run", *(f"{k}={v}" for k, v in SMALL.items())]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
    return subprocess.Popen([*line, *arguments], cwd=directory, text=True, **options)


def test_a_run_prints_a_few_lines_keeps_the_log_and_takes_values_as_typed(tmp_path, folder):
    run = start(tmp_path, f"images={folder}", "name=2024_06 #3", "colour=false", "folds=2")
    lines = run.communicate()[0].splitlines()
    assert run.returncode == 0, lines
    assert len(lines) <= 30
    assert "left" in lines[0]
    assert lines[-1] == f"Report: {tmp_path}/results/2024_06 #3/report.html"
    assert "Job 1: " in next(tmp_path.glob(".snakemake/patchforest/*.log")).read_text()
    settings = yaml.safe_load((tmp_path / "results/2024_06 #3/settings.yaml").read_text())
    assert settings["colour"] is False


def test_a_failure_shows_its_cause(tmp_path, folder):
    for path in folder.glob("[mw]*/*"):
        path.write_text(f"not {path}")
    run = start(tmp_path, f"images={folder}", "folds=0")
    *_, cause, log = run.communicate()[0].splitlines()
    assert run.returncode == 1
    assert cause.startswith("Error: Training needs usable labelled pictures")
    assert log.startswith("The full log is")


def test_a_terminal_gets_a_bar_and_ctrl_c_one_line(tmp_path, folder):
    ours, theirs = pty.openpty()
    run = start(tmp_path, f"images={folder}", stderr=theirs, start_new_session=True)
    os.close(theirs)
    shown, deadline = b"", time.time() + 100
    while b" left" not in shown and time.time() < deadline:
        shown += os.read(ours, 4096)
    os.killpg(run.pid, signal.SIGINT)
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk
    assert run.wait() == 130
    assert b"%|" in shown
    said = [line for line in shown.decode().split("\r\n")[1:] if line]
    assert said == ["Stopped. Give the same command again to go on from here."]


def test_other_options_are_passed_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = snakemake_arguments(
        ["seeds=1", "paper", "--profile", "slurm", "--resources", "gpu=1", "-n"]
    )
    assert line[0] == "paper"
    assert line[line.index("--profile") + 1].endswith("profiles/slurm")
    assert {"gpu=1", "-n"} < set(line)
    assert "--cores" not in line


def test_a_download_in_the_log_shows_as_progress(tmp_path, capfd):
    with Terminal(tmp_path / "log"):
        os.write(2, "\rReconstructing:  59%|█████▉    | 52.4MB / 88.3MB   ".encode())
        time.sleep(0.8)
    assert "Downloading 88.3MB: 59% done" in capfd.readouterr().err
