"""Downloads, against a server on this machine. The real addresses are never contacted."""

import hashlib
import io
import re
import socket
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from w2vcli import api
from w2vcli.io import download
from w2vcli.io.download import DATASETS, PublicFile

REAL = dict(DATASETS)
BODY = b"some words\n" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests += 1
        faulty = server.requests <= server.faults
        self.send_response(server.status if faulty else 200)
        self.send_header("Content-Length", str(len(server.body) + faulty * server.missing))
        self.end_headers()
        self.wfile.write(server.body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    for name in REAL:
        monkeypatch.delitem(DATASETS, name)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("W2V_CACHE", "cache")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.status, running.missing, running.requests, running.faults = 200, 0, 0, 99
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        offer(running, BODY)
        yield running
        running.shutdown()
    del DATASETS["sample"]


def offer(server, body, members=()):
    server.body = body
    url = f"http://127.0.0.1:{server.server_port}/file"
    checksum = f"sha256:{hashlib.sha256(body).hexdigest()}"
    DATASETS["sample"] = PublicFile("a sample", "Its makers", "CC0", url, checksum, members)


def cached_files():
    return [path for path in Path("cache").rglob("*") if path.is_file()]


def test_a_file_is_fetched_once_and_its_path_credit_and_licence_shown(w2v, server):
    run = w2v("download", "sample")
    assert Path(run.out.strip()).read_bytes() == BODY
    assert "Credit: Its makers. Licence: CC0." in run.err
    assert w2v("download", "Sample", "--json").json["path"] == run.out.strip()
    assert server.requests == 1
    assert "elsewhere" in w2v("download", "sample", "--cache", "elsewhere").out


def test_a_damaged_cache_is_fetched_again(w2v):
    path = Path(w2v("download", "sample").out.strip())
    path.write_text("damaged")
    assert w2v("download", "sample").code == 0
    assert path.read_bytes() == BODY


@pytest.mark.parametrize(("members", "result"), [(["t/a"], "a"), (["t/a", "t/b"], "t")])
def test_only_the_named_members_are_unpacked_and_a_cut_one_again(w2v, server, members, result):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name in ["t/a", "t/b", "other"]:
            archive.writestr(name, BODY)
    offer(server, data.getvalue(), tuple(members))
    assert Path(w2v("download", "sample").out.strip()).name == result
    assert len(cached_files()) == 1 + len(members)
    Path("cache/sample/t/a").write_text("cut")
    w2v("download", "sample")
    assert Path("cache/sample/t/a").read_bytes() == BODY


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"missing": 99}, "broken"), ({"body": b"<html>"}, "hash"), ({"status": 404}, "404")],
)
def test_a_failed_transfer_leaves_nothing(w2v, server, fault, cause):
    vars(server).update(fault)
    assert w2v("download", "sample").fails_with(cause, "yourself")
    assert not cached_files()


@pytest.mark.parametrize("listening", [False, True])
def test_no_network_and_a_silent_server(w2v, monkeypatch, listening):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.05)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if listening:
            deaf.listen()
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/file"
        DATASETS["sample"] = replace(DATASETS["sample"], url=url)
        assert w2v("download", "sample").fails_with("Check the network")


def test_an_endless_answer_is_stopped(w2v, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 100)
    assert w2v("download", "sample").fails_with("far more")
    assert not cached_files()


def test_listing_and_an_unknown_name(w2v):
    assert w2v("download").rows == [["sample", "a sample", "Its makers", "CC0"]]
    assert w2v("download", "other").fails_with("Choose from sample", code=2)


def test_the_list_fits_a_terminal_of_80_columns(w2v, monkeypatch):
    monkeypatch.setattr("w2vcli.cli.files.DATASETS", REAL)
    monkeypatch.setattr("w2vcli.cli.output.on_terminal", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    listed = w2v("download").out
    assert "─" in listed and all(name in listed for name in REAL)
    assert max(map(len, listed.splitlines())) <= 80


def test_every_real_download_is_pinned_and_encrypted():
    for dataset in REAL.values():
        assert dataset.url.startswith("https://")
        assert re.fullmatch("sha256:[0-9a-f]{64}|md5:[0-9a-f]{32}", dataset.checksum)


def test_the_librarys_result_is_a_path_in_the_same_cache(w2v):
    fetched = api.download("sample")
    assert Path(fetched).read_bytes() == BODY
    assert fetched.to_json()["path"] == w2v("download", "sample").out.strip()


@pytest.mark.parametrize(
    ("fault", "code", "requests"),
    [
        ({"missing": 99, "faults": 2}, 0, 3),
        ({"status": 503, "faults": 1}, 0, 2),
        ({"status": 503}, 1, 3),
        ({"body": b"<html>"}, 1, 3),
    ],
)
def test_a_transfer_gets_three_attempts(w2v, server, fault, code, requests):
    vars(server).update(fault)
    run = w2v("download", "sample")
    assert (run.code, server.requests) == (code, requests)
    assert ("hash" in run.err) == ("body" in fault)


def test_a_malformed_proxy_is_not_blamed_on_the_checksum(w2v, monkeypatch):
    def refuse(*_, **__):
        raise ValueError("label empty or too long")

    monkeypatch.setattr("requests.get", refuse)
    run = w2v("download", "sample")
    assert run.fails_with("label empty") and "hash" not in run.err


def test_the_file_has_ordinary_permissions():
    Path("ordinary").touch()
    assert api.download("sample").path.stat().st_mode == Path("ordinary").stat().st_mode
