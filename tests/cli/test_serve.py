"""`vinea serve`, which each test starts on loopback in its own directory."""

import csv
import http.client
import itertools
import json
import os
import re
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

TIMEOUT_S = 300


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class Server:
    def __init__(self, program, directory, options):
        self.directory = directory
        command = [program, "serve", directory, "--port", "0", "--quiet", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", self.url)
        self.port, self.prefix = urlsplit(self.url).port, urlsplit(self.url).path

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def send_request(self, method, path, body=None, headers=None, prefix=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)
        connection.request(method, (prefix or self.prefix) + path, body, headers or {})
        response = connection.getresponse()
        reply = response.status, response.read().decode()
        connection.close()
        return reply

    def upload_video(self, name, body, **options):
        query = urlencode({"block": "A", "name": name})
        return self.send_request("PUT", f"videos?{query}", body, **options)

    def get_state(self):
        return json.loads(self.send_request("GET", "state")[1])

    def set_cells(self, indices=None, **cells):
        videos = [line["cells"]["video"] for line in self.get_state()["lines"]]
        lines = [{"index": i, "video": videos[i]} for i in indices or range(len(videos))]
        return self.send_request("PUT", "cells", json.dumps({"lines": lines, "cells": cells}))

    def wait_for_result(self):
        def get_finished_state():
            state = self.get_state()
            assert not state.get("error")
            return state["is_current"] and state

        return wait_until(get_finished_state)

    def list_files(self):
        files = (path for path in self.directory.rglob("*") if path.is_file())
        return sorted(str(path.relative_to(self.directory)) for path in files)


@pytest.fixture
def serve(program, tmp_path):
    servers = []

    def start_server(*options):
        servers.append(Server(program, tmp_path / "farm", options))
        return servers[-1]

    yield start_server
    for server in servers:
        server.process.kill()
        server.process.wait()


@pytest.fixture
def clip(stretches):
    return (stretches / "1.mp4").read_bytes()


def test_requests_need_the_token_and_the_servers_own_host_and_origin(serve, clip, vinea):
    server = serve()
    own_origin = {"Origin": f"http://127.0.0.1:{server.port}"}
    assert server.send_request("GET", "", headers=own_origin)[0] == 200
    for options in [
        {"prefix": "/"},
        {"prefix": f"/{'0' * 32}/"},
        {"prefix": server.prefix[:-2] + "/"},
        {"headers": {"Origin": "http://other.example"}},
        {"headers": {"Origin": "null"}},
        {"headers": {"Host": "other.example", "Origin": "http://other.example"}},
    ]:
        assert server.send_request("GET", "state", **options)[0] == 403, options
        assert server.upload_video("1.mp4", clip, **options)[0] == 403, options
    assert server.list_files() == []
    assert "another `vinea serve`" in vinea("serve", "farm", "--port", 0, status=2).stderr
    assert "is in use" in vinea("serve", "other", "--port", server.port, status=2).stderr


def test_a_name_stays_inside_the_directory(serve, clip, tmp_path):
    server = serve()
    for name in ["../x", str(tmp_path / "x"), "..\\..\\x", "..", "=1+1;<b>.mp4", "è" * 200, "a\0b"]:
        assert server.upload_video(name, clip)[0] == 200
    names = ["x", "x-2", "x-3", "video", "_1_1__b_.mp4", "_" * 120, "a_b"]
    assert server.list_files() == sorted(["survey.csv", *(f"videos/{name}" for name in names)])
    assert [path.name for path in tmp_path.iterdir()] == ["farm"]
    assert server.set_cells(video="../x")[0] == 400

    (tmp_path / "farm/results").mkdir()
    (tmp_path / "private.txt").write_text("private")
    (tmp_path / "farm/results/link").symlink_to(tmp_path / "private.txt")
    for path in ["../../private.txt", "%2e%2e/%2e%2e/private.txt", "link"]:
        assert server.send_request("GET", f"results/{path}")[0] == 404


def test_a_broken_or_invalid_upload_leaves_nothing(serve, clip):
    server = serve("--max-upload-gb", "0.01")
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        request = f"PUT {server.prefix}videos?block=A&name=1.mp4 HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        connection.sendall(f"{request}Content-Length: {len(clip) + 1}\r\n\r\n".encode() + clip)
        wait_until(server.list_files)
    wait_until(lambda: not server.list_files())
    status, message = server.upload_video("notes.mp4", b"notes")
    assert status == 400 and message.startswith("not a video")
    assert server.upload_video("big.mp4", b"", headers={"Content-Length": "10000001"})[0] == 413
    assert server.list_files() == []


def test_a_large_upload_is_streamed(serve, clip):
    """Set VINEA_UPLOAD_MB to 2000 for the figure in docs/benchmarks.md."""
    server = serve()
    megabyte_count = int(os.environ.get("VINEA_UPLOAD_MB", 250))
    padding_header = struct.pack(">I4s", megabyte_count * 10**6 + 8, b"free")
    chunks = itertools.chain([clip, padding_header], [bytes(10**6)] * megabyte_count)
    size = len(clip) + 8 + megabyte_count * 10**6
    assert server.upload_video("big.mp4", chunks, headers={"Content-Length": str(size)})[0] == 200
    video = server.directory / "videos/big.mp4"
    assert video.stat().st_size == size
    video.unlink()
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    peak_bytes = int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024
    print(f"Peak memory: {peak_bytes / 1e6:.0f} MB")
    assert peak_bytes < 100e6


def test_concurrent_uploads_and_a_kill_lose_nothing(serve, stretches, row, vinea):
    server = serve()
    clips = [file.read_bytes() for file in [*stretches.glob("*.mp4"), row / "row.mp4"]]
    with ThreadPoolExecutor(5) as pool:
        replies = pool.map(lambda clip: server.upload_video("row.mp4", clip), clips)
        assert [status for status, _ in replies] == [200] * 5
    videos = [server.directory / line["cells"]["video"] for line in server.get_state()["lines"]]
    assert sorted(video.read_bytes() for video in videos) == sorted(clips)

    server.set_cells(length_m="2", block_length_m="500")
    pattern = "results/.vinea-work/checkpoints/count-????????????????/stretch.msgpack"
    records = wait_until(lambda: list(server.directory.glob(pattern)))
    server.kill()
    finished_inodes = {record.stat().st_ino for record in records if record.exists()}
    server = serve()
    server.wait_for_result()
    records = list(server.directory.glob("results/count/*/stretch.msgpack"))
    assert len(records) == 5
    assert finished_inodes <= {record.stat().st_ino for record in records}
    summary = (server.directory / "results/summary.json").read_text()
    assert "5 of 5" in vinea("survey", "farm/survey.csv", "-o", "farm/results").stderr
    assert (server.directory / "results/summary.json").read_text() == summary


def test_an_existing_sheet_keeps_its_columns_and_stale_edits_are_archived(serve, clip, tmp_path):
    farm = tmp_path / "farm"
    farm.mkdir()
    (farm / "1.mp4").write_bytes(clip)
    original = "Our survey\nblock;video;notes;length_m;block_length_m\nA;1.mp4;dry, hot;2,5;1.200\n"
    (farm / "survey.csv").write_text(original)
    server = serve()
    server.wait_for_result()
    entry = json.loads((farm / "results/count/1/summary.json").read_text())["correction"]
    edits = {"format_version": 1, "corrections": [entry | {"struck": [1]}]}
    assert server.send_request("PUT", "corrections", json.dumps(edits))[0] == 200
    assert server.send_request("PUT", "corrections", "{}")[0] == 400
    server.set_cells(end_s="0,5", row="=1+1")
    assert "no longer apply" in server.wait_for_result()["notice"]

    (line,) = csv.DictReader((farm / "survey.csv").read_text().splitlines(), delimiter=";")
    assert (line["notes"], line["row"], line["end_s"]) == ("dry, hot", "'=1+1", "0,5")
    assert (farm / "survey-original.csv").read_text() == original
    assert json.loads((farm / "corrections-unused.json").read_text()) == edits
    assert not (farm / "corrections.json").exists() and not (farm / "results/earlier").exists()
    summary = json.loads((farm / "results/summary.json").read_text())
    assert summary["blocks"][0]["block_length_m"] == 1200


def test_adaptation_survives_a_kill_and_its_model_counts(serve, clip):
    options = ["--steps", "1", "--pictures", "3"]
    server = serve(*options)
    server.upload_video("1.mp4", clip)
    server.send_request("PUT", "adaptation", "{}")
    server.kill()
    server = serve(*options)
    server.set_cells(length_m="2", block_length_m="500")
    assert server.wait_for_result()["adaptation"].startswith("Kept the")
    record = json.loads((server.directory / "results/run.json").read_text())
    assert record["options"]["model"] == str(server.directory / "adapted/model.safetensors")


@pytest.mark.parametrize("width", [360, 1280])
def test_a_browser_goes_from_an_empty_directory_to_a_corrected_yield(
    width, serve, open_tab, stretches, vinea
):
    server = serve()
    page = open_tab({"width": width, "height": 800}, server.url)
    timeout = {"timeout": TIMEOUT_S * 1000}
    page.set_default_timeout(TIMEOUT_S * 1000)
    page.goto(server.url)
    page.get_by_label("Farm").fill("<b>Hill</b>")
    page.get_by_label("Name of a new block").fill("=North")
    page.get_by_role("button", name="Add a block").click()
    for label, value in [("Area", "0,5"), ("Row spacing", "2.5"), ("Vine spacing", "0.8")]:
        page.get_by_label(label).fill(value)
    page.get_by_label("Add videos").focus()
    page.get_by_label("Add videos").set_input_files([stretches / "1.mp4", stretches / "2.mp4"])
    expect(page.locator(".stretch .lost")).to_have_text(["The length is empty."] * 2, **timeout)
    for index, values in enumerate([("2", "14", "180"), ("2", "17", "200")]):
        for label, value in zip(("Length, m", "Hand count", "Bunch mass"), values, strict=True):
            page.get_by_label(label).nth(index).fill(value)
    page.keyboard.press("Tab")
    current_result = page.locator("#result:not(.outdated)")
    # 31 bunches in 4 m of 2000 m, at 190 g.
    expect(current_result).to_contain_text("5.89 t/ha", **timeout)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_label("Hand count").nth(1).fill("")
    page.keyboard.press("Tab")
    unedited_text = current_result.locator(".answer").inner_text()

    page.get_by_role("link", name="Check and correct").click()
    page.get_by_label("Show").select_option(index=2)
    for index in (0, 1):
        page.locator("#first input").nth(index).check()
    page.get_by_role("button", name="Strike").click()
    expect(page.locator("#hint")).to_have_text("Saved.", **timeout)
    page.reload()
    expect(page.locator("figure.removed")).to_have_count(2)
    edited_text = page.locator(".answer").inner_text()
    assert edited_text != unedited_text
    page.get_by_role("link", name="Done").click()
    expect(current_result.locator(".answer")).to_have_text(edited_text, **timeout)
    with page.expect_download() as download:
        page.get_by_role("link", name="summary.json").click()
    served_summary = download.value.path().read_text()
    page.get_by_role("link", name="Summary for the client").click()
    expect(page.locator("h1")).to_have_text("<b>Hill</b>")

    arguments = ["farm/survey.csv", "--corrections", "farm/corrections.json", "-o", "farm/results"]
    assert f"=North: {edited_text} kg" in vinea("survey", *arguments).stdout
    assert (server.directory / "results/summary.json").read_text() == served_summary
