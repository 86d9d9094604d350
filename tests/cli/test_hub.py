"""Downloads, against a hub and its file store on loopback."""

import hashlib
import json
import random
import struct
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import scan_cache_dir, try_to_load_from_cache
from PIL import Image

# A safetensors file that is no backbone, so that `train` stops once it has it.
HEADER = json.dumps({"x": {"dtype": "U8", "shape": [90_000], "data_offsets": [0, 90_000]}}).encode()
BLOB = struct.pack("<Q", len(HEADER)) + HEADER + random.Random(1).randbytes(90_000)
SHA256 = hashlib.sha256(BLOB).hexdigest()
COMMIT_HASH = "0123abcd" * 5
HALF = len(BLOB) // 2
FETCHED = "does not fit its architecture"


class Server(BaseHTTPRequestHandler):
    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        state = self.server.state
        token = self.headers["Authorization"]
        if self.path == "/blob":
            state.store_tokens.append(token)
            return self.serve_blob(state)
        state.hub_tokens.append(token)
        if state.private and token != "Bearer secret":
            return self.answer(401)
        if self.path == "/some/one/resolve/main/model.safetensors":
            return self.answer(307, {"Location": "/renamed"})
        self.answer(*((302, state.redirect) if self.path == "/renamed" else (404,)))

    def serve_blob(self, state):
        first = int((self.headers["Range"] or "bytes=0-")[6:-1])
        state.starts.append(first)
        fault = state.faults.pop(0) if state.faults else None
        if isinstance(fault, tuple):
            return self.answer(*fault)
        if first >= len(BLOB):
            return self.answer(416, {"Content-Range": f"bytes */{len(BLOB)}"})
        if fault == "no ranges":
            first = 0
        headers = {"Content-Length": len(BLOB) - first}
        if first > 0:
            headers["Content-Range"] = f"bytes {first}-{len(BLOB) - 1}/{len(BLOB)}"
        body = BLOB[first:HALF] if fault in ("cut", "stall") else BLOB[first:]
        self.answer(206 if first > 0 else 200, headers, body)
        if fault == "stall":
            self.rfile.read()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(vinea, tmp_path):
    """Server state. `faults` corrupt the store's next responses; `train` returns the message."""
    Image.new("RGB", (64, 64)).save(tmp_path / "a.jpg")
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.5 0.5")
    state = SimpleNamespace(private=False, faults=[], starts=[], hub_tokens=[], store_tokens=[])
    servers = [ThreadingHTTPServer(("127.0.0.1", 0), Server) for _ in range(2)]
    for server in servers:
        server.state = state
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
    endpoint, store = (f"http://127.0.0.1:{server.server_port}/" for server in servers)
    state.redirect = {
        "Location": store + "blob",
        "X-Linked-Etag": f'"{SHA256}"',
        "X-Linked-Size": len(BLOB),
        "X-Repo-Commit": COMMIT_HASH,
    }
    state.settings = {"HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path / "home")} | dict.fromkeys(
        ["HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH", "VINEA_BACKBONES"], ""
    )
    state.cache = tmp_path / "home/hub/models--some--one"

    def train(name="some/one", **settings):
        settings = state.settings | settings
        return vinea("train", ".", "--backbone", name, "-o", "out", status=2, **settings).stderr

    state.train = train
    yield state
    for server in servers:
        server.shutdown()
        server.server_close()


def assert_cached(hub):
    assert (hub.cache / "blobs" / SHA256).read_bytes() == BLOB
    assert not list(hub.cache.rglob("*.incomplete"))
    assert scan_cache_dir(hub.cache.parent).warnings == []


def test_huggingface_hub_lists_and_reuses_a_download(hub):
    hub.train()
    (repository,) = scan_cache_dir(hub.cache.parent).repos
    assert (repository.repo_id, repository.size_on_disk) == ("some/one", len(BLOB))
    assert repository.refs["main"].commit_hash == COMMIT_HASH
    path = try_to_load_from_cache("some/one", "model.safetensors", hub.cache.parent)
    assert Path(path).read_bytes() == BLOB


def test_a_download_keeps_the_ref_of_another_client(hub):
    old_hash = "f" * 40
    (hub.cache / "snapshots" / old_hash).mkdir(parents=True)
    (hub.cache / "refs").mkdir()
    (hub.cache / "refs/main").write_text(old_hash)
    hub.train()
    assert_cached(hub)
    assert (hub.cache / "refs/main").read_text() == old_hash


@pytest.mark.parametrize("commit_hash", ["", "../other"])
def test_a_missing_or_invalid_commit_hash_makes_no_snapshot(commit_hash, hub):
    hub.redirect["X-Repo-Commit"] = commit_hash
    hub.train()
    assert_cached(hub)
    assert {path.name for path in hub.cache.iterdir()} == {"blobs", "snapshots", "vinea-sha256"}


def test_a_cache_without_snapshots_is_used_and_repaired(hub):
    (hub.cache / "blobs").mkdir(parents=True)
    (hub.cache / "blobs" / SHA256).write_bytes(BLOB)
    (hub.cache / "vinea-sha256").write_text(SHA256)
    assert FETCHED in hub.train(HF_HUB_OFFLINE=1)
    assert_cached(hub)


def test_a_broken_download_waits_resumes_and_then_serves_offline(hub):
    hub.faults = ["cut", (503,)]
    message = hub.train()
    assert "again in 1 s" in message
    assert "again in 2 s" in message
    assert hub.starts == [0, HALF, HALF]
    assert_cached(hub)
    assert FETCHED in hub.train(HF_HUB_OFFLINE=1)


def test_the_hubs_rate_limit_sets_the_wait(hub):
    hub.faults = [(429, {"RateLimit": '"resolvers";r=0;t=2'})]
    assert "again in 2 s" in hub.train()
    assert_cached(hub)


def test_a_killed_download_resumes_in_the_next_run(hub, program, tmp_path):
    hub.faults = ["stall"]
    partial = hub.cache / "vinea.incomplete"
    command = [program, "train", ".", "--backbone", "some/one", "-o", "out"]
    with subprocess.Popen(command, cwd=tmp_path, env=hub.settings) as run:
        while run.poll() is None and not (partial.exists() and partial.stat().st_size == HALF):
            time.sleep(0.02)
        run.kill()
    assert not (hub.cache / "blobs").exists()
    assert scan_cache_dir(hub.cache.parent).warnings == []
    assert FETCHED in hub.train()
    assert hub.starts == [0, HALF]
    assert_cached(hub)


@pytest.mark.parametrize(
    ("part", "faults"),
    [(b"x" * HALF, []), (BLOB + b"x", []), (BLOB[:HALF], ["no ranges"])],
    ids=["spoilt", "too long", "no ranges"],
)
def test_an_unusable_partial_file_is_fetched_again(part, faults, hub):
    hub.cache.mkdir(parents=True)
    (hub.cache / "vinea.incomplete").write_bytes(part)
    hub.faults = faults
    assert FETCHED in hub.train()
    assert hub.starts == [len(part), 0]
    assert_cached(hub)


def test_a_wrong_or_huge_file_leaves_nothing_in_the_cache(hub):
    hub.faults = [(200, {}, BLOB[:-1] + b"x"), (200, {}, BLOB[:-1])]
    hub.faults.append((200, {"Content-Length": 2_000_000_001}))
    for cause in ["wrong SHA-256", f"the hub states {len(BLOB)}", "limit of 2 GB"]:
        assert cause in hub.train()
        assert not hub.cache.exists()


def test_a_corrupt_file_in_the_cache_is_replaced(hub):
    hub.train()
    (hub.cache / "blobs" / SHA256).write_bytes(BLOB[:HALF])
    hub.train()
    assert_cached(hub)


def test_a_token_resumesly_to_a_hub_that_asks_for_it(hub, tmp_path):
    hub.private = True
    assert "HF_TOKEN" in hub.train()
    assert "wrong" not in hub.train(HF_TOKEN="wrong")
    (tmp_path / "token").write_bytes(b"secret\r\n")
    assert FETCHED in hub.train(HF_TOKEN_PATH=tmp_path / "token")
    assert hub.hub_tokens == [None, None, "Bearer wrong", None, "Bearer secret", "Bearer secret"]
    assert hub.store_tokens == [None]


def test_a_name_cannot_ask_the_hub_for_anything_else(hub):
    for name in ["../api/whoami", "some/one?x=", "a/b/c"]:
        assert "nor a name on the hub" in hub.train(name)
    assert hub.hub_tokens == []
