"""Exhausted system resources, and the process-wide settings of a program that loads the library."""

import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

BUILD = Path(__file__).parents[2] / "build/release"
FIXTURES = Path(__file__).parents[1] / "fixtures/stored/1"
ENVIRONMENT = os.environ | {"PYTHONPATH": str(BUILD / "python")}
COUNT_SCRIPT = f"import vinea; result = vinea.count({str(FIXTURES / 'row.mp4')!r}, quiet=True)"
# Lets a closed standard output kill Python, as it does the program.
DEFAULT_SIGPIPE = "import signal; signal.signal(signal.SIGPIPE, signal.SIG_DFL)"
COMMANDS = {
    "vinea": [BUILD / "bin/vinea", "--version"],
    "vinea-eval": [BUILD / "bin/vinea-eval", "--version"],
    "trainer": [BUILD / "bin/vinea", "train", FIXTURES / "photos", "--model=fast", "--steps=1"],
    "python": [sys.executable, "-uc", f"{DEFAULT_SIGPIPE}; {COUNT_SCRIPT}; print(result.count)"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_dev_shm_causes_no_failure(name, tmp_path):
    # The mount is private to the new namespace, so the machine's /dev/shm is not touched.
    fill = "mount -t tmpfs -o size=4k tmpfs /dev/shm && fallocate -l 4k /dev/shm/full"
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*unshare, fill], capture_output=True).returncode != 0:
        pytest.skip("this system allows no private mount namespace")
    result = subprocess.run(
        [*unshare, f'{fill} && "$@" >&2 && ls -A /dev/shm', "sh", *COMMANDS[name]],
        cwd=tmp_path,
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout) == (0, "full\n"), result.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_a_killed_process_leaves_no_openmp_registration(name, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with subprocess.Popen(COMMANDS[name], cwd=tmp_path, env=ENVIRONMENT, stdout=writer) as process:
        os.close(writer)
    assert process.returncode == -signal.SIGPIPE
    for directory in ("/dev/shm", "/tmp"):
        assert not Path(directory, f"__KMP_REGISTERED_LIB_{process.pid}_{os.getuid()}").exists()


def count_with_limit(program, output_directory, thread_count, limit, limit_bytes):
    command = [program, "count", FIXTURES / "row.mp4", "--quiet", "-o", output_directory]
    return subprocess.run(
        [*command, f"--threads={thread_count}"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(limit, (limit_bytes, limit_bytes)),
    )


def test_64_threads_give_the_same_count_in_a_small_address_space(program, tmp_path):
    summaries = []
    for thread_count in (1, 64):
        directory = tmp_path / str(thread_count)
        result = count_with_limit(
            program, directory, thread_count, resource.RLIMIT_AS, 1024 * 10**6
        )
        assert result.returncode == 0, result.stderr
        summaries.append(json.loads((directory / "summary.json").read_text()))
    assert summaries[0] == summaries[1]


def test_threads_that_cannot_start_give_one_message(program, tmp_path):
    # Thread stacks count against RLIMIT_DATA.
    result = count_with_limit(program, tmp_path / "out", 256, resource.RLIMIT_DATA, 200 * 10**6)
    assert result.returncode == 1
    (message,) = result.stderr.splitlines()
    assert "Try fewer --threads" in message


def test_training_in_a_small_address_space_ends_with_one_message(tmp_path):
    result = subprocess.run(
        [*COMMANDS["trainer"], "--threads=64", "--quiet"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1024 * 10**6,) * 2),
    )
    assert result.returncode == 1
    (message,) = result.stderr.splitlines()
    assert "memory" in message


HOST_SCRIPT = f"""
import ctypes
import vinea

library = ctypes.CDLL(vinea._core.__file__)
library.malloc.restype = ctypes.c_void_p
M_MMAP_THRESHOLD, CV_LOG_INFO, AV_LOG_ERROR, GLOG_WARNING = -3, 4, 16, 1
glog_level = ctypes.c_int.in_dll(library, "_ZN3fLI17FLAGS_minloglevelE")

library.mallopt(M_MMAP_THRESHOLD, 1 << 20)
library._ZN2cv5utils7logging11setLogLevelENS1_8LogLevelE(CV_LOG_INFO)
library.av_log_set_level(AV_LOG_ERROR)
glog_level.value = GLOG_WARNING

{COUNT_SCRIPT}
vinea.detect({str(FIXTURES / "photos")!r}, quiet=True)

assert library._ZN2cv5utils7logging11getLogLevelEv() == CV_LOG_INFO
assert library.av_log_get_level() == AV_LOG_ERROR
assert glog_level.value == GLOG_WARNING
library.av_log(None, AV_LOG_ERROR, b"message of the host")
# Bit 1 of a chunk's size field says that it has a mapping of its own.
assert ctypes.c_size_t.from_address(library.malloc(30 << 20) - 8).value & 2
"""


def test_the_library_keeps_its_hosts_allocator_settings_and_log_levels(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", HOST_SCRIPT],
        cwd=tmp_path,
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert result.stderr.endswith("message of the host")
