"""Surveys on a real Dask scheduler and workers, as processes on loopback."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client

import vinea

SHEET = """block,row,video,length_m,hand_count,bunch_g,block_length_m
North,1,1.mp4,2,14,180,500
North,2,2.mp4,2.5,17,200,500
North,3,spoilt.mp4,2,,,500
South,1,3.mp4,2,,150,300
South,2,4.mp4,2,,160,300
"""


@contextlib.contextmanager
def start_dask(*arguments):
    shared = ["--host", "127.0.0.1", "--scheduler-file", "scheduler.json", "--no-dashboard"]
    command = [
        sys.executable,
        "-m",
        "dask",
        *arguments,
        *shared,
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(Path.cwd())}) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.fixture
def client():
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    with (
        start_dask("scheduler", "--port", "0"),
        start_dask(*worker),
        start_dask(*worker),
        Client(scheduler_file="scheduler.json", timeout=120) as client,
    ):
        client.wait_for_workers(2, timeout=120)
        yield client


def read_files(directory):
    """Reads the files that do not contain the directory's path."""
    return {
        str(file.relative_to(directory)): file.read_bytes()
        for file in directory.rglob("*")
        if file.is_file() and file.name != "run.json"
    }


def kill_a_busy_worker(client, survey_future, after_tasks):
    def get_worker_state(dask_worker):
        return dask_worker.state.executed_count, dask_worker.state.executing_count, os.getpid()

    while not survey_future.done():
        workers = client.run(get_worker_state).values()
        busy = [pid for _, executing, pid in workers if executing]
        if busy and sum(executed for executed, _, _ in workers) >= after_tasks:
            return os.kill(busy[0], signal.SIGKILL)
    pytest.fail("the survey ended first")


def test_a_cluster_gives_the_survey_of_one_process(videos, client, capfd):
    Path("sheet.csv").write_text(SHEET)
    Path("spoilt.mp4").write_text("not a video")
    model = shutil.copy(Path(__file__).parents[2] / "models/fast.safetensors", "mine.safetensors")
    options = {"model": model, "min_score": 0.3, "detect_hz": 3, "seed": 4}
    local_result = vinea.survey("sheet.csv", output="alone", **options)
    assert local_result.count > 0
    assert not local_result.complete

    capfd.readouterr()
    cluster_result = vinea.survey("sheet.csv", client=client, output="spread", **options)
    assert read_files(cluster_result.folder) == read_files(local_result.folder)
    assert "Kept the earlier" not in capfd.readouterr().err
    done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    # Five videos are there to be read, and then counted.
    assert sum(done.values()) == 10
    assert min(done.values()) > 0

    rerun = vinea.survey("sheet.csv", client=client, output="alone", **options)
    assert rerun.summary == local_result.summary
    # Only the corrupt one is tried again.
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) == 11

    with ThreadPoolExecutor() as pool:
        survey_future = pool.submit(
            vinea.survey, "sheet.csv", client=client, output="killed", **options
        )
        # Once this survey has read its videos and counted one.
        kill_a_busy_worker(client, survey_future, after_tasks=11 + 5 + 1)
        assert read_files(survey_future.result().folder) == read_files(cluster_result.folder)
    assert len(client.nthreads()) == 1


class UnsharedFileClient:
    """A client whose workers find something else where a file was."""

    def __init__(self, client, file, content):
        self.client, self.file, self.content = client, file, content

    def __getattr__(self, name):
        return getattr(self.client, name)

    def map(self, *arguments, **options):
        self.file.unlink(missing_ok=True)
        if self.content:
            self.file.write_bytes(self.content)
        return self.client.map(*arguments, **options)


@pytest.mark.parametrize("content", [None, b"another"])
def test_a_video_that_is_not_shared_is_an_error_and_no_gap_in_the_survey(videos, content):
    Path("sheet.csv").write_text("\n".join(SHEET.splitlines()[:2]))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        Client(**local, n_workers=1, processes=False, protocol="tcp://") as client,
        pytest.raises(vinea.InputError, match="1.mp4: a worker finds another file there, or none"),
    ):
        vinea.survey(
            "sheet.csv", client=UnsharedFileClient(client, Path("1.mp4"), content), output="out"
        )
    assert not Path("out/summary.json").exists()
