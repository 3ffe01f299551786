"""Training on real Dask workers, all on this machine's loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import dask
import distributed
import psutil
import pytest

from w2vcli.train.engines.cluster import ClusterWorkers
from w2vcli.train.engines.connecting import connected

OPTIONS = ["--deterministic", "--epochs", 2]


@pytest.fixture(scope="module")
def client():
    with connected("local:2") as client:
        yield client


def tls_settings(trusted, own):
    files = {"ca-file": trusted.tls_ca_file, "client.cert": own.tls_client_cert}
    files["client.key"] = own.tls_client_key
    return {f"distributed.comm.tls.{name}": text for name, text in files.items()}


@pytest.fixture
def address(client):
    """Of the cluster, with its credentials in Dask's settings."""
    with dask.config.set(tls_settings(client.security, client.security)):
        yield client.scheduler.address


@pytest.fixture
def corpus(planted):
    return planted / "synthetic-corpus.txt"


def test_a_local_cluster_listens_on_loopback_only(client):
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [found for process in family for found in process.net_connections()]
    assert {found.laddr.ip for found in sockets if found.status == "LISTEN"} == {"127.0.0.1"}


def test_a_local_cluster_has_tls_on_every_port_and_no_web_pages(client):
    workers = client.scheduler_info()["workers"]
    addresses = [client.scheduler.address, *workers, *(w["nanny"] for w in workers.values())]
    assert [address[:6] for address in addresses] == ["tls://"] * 5
    port = client.cluster.scheduler.http_server.port
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(OSError, match="404"):
        direct.open(f"http://127.0.0.1:{port}/json/identity.json")


def test_each_tls_mistake_is_one_error(w2v, client, corpus, monkeypatch):
    monkeypatch.setattr("w2vcli.train.engines.connecting._CONNECT_SECONDS", 0.5)
    ours, other = client.security, distributed.Security.temporary()
    tls, tcp = client.scheduler.address, client.scheduler.address.replace("tls", "tcp")
    good, key = tls_settings(ours, ours), "distributed.comm.tls.client.key"
    for address, settings, message in [
        (tls, {}, "needs TLS credentials"),
        (tcp, {}, "tcp:// or tls://"),
        (tcp, {"distributed.comm.require-encryption": True}, "require encryption"),
        (tls, tls_settings(other, ours), "does not trust"),
        (tls, tls_settings(ours, other), "trusts this client's certificate"),
        (tls, good | {key: "missing.pem"}, "No such file"),
        (tls, good | {key: other.tls_client_key}, "Cannot load Dask's TLS settings"),
    ]:
        with dask.config.set(settings):
            run = w2v("train", corpus, "--cluster", address)
            assert run.fails_with(message), run.err


def test_killing_a_worker_changes_nothing(w2v, client, address, corpus, monkeypatch):
    submit, shards, killed = ClusterWorkers._submit, [], []

    def submit_then_kill(workers, broadcast, jobs, place):
        shards.append(submit(workers, broadcast, jobs, place))
        if len(shards) == 10:
            killed.append(client.cluster.workers[0].pid)
            psutil.Process(killed[0]).kill()
        if len(shards) == 30:  # so that its successor, which knows no model, gets work too
            client.wait_for_workers(2, timeout=60)
        return shards[-1]

    monkeypatch.setattr(ClusterWorkers, "_submit", submit_then_kill)
    assert w2v("train", corpus, *OPTIONS, "--cluster", address, "-o", "far").code == 0
    w2v("train", corpus, *OPTIONS, "-o", "near")
    assert killed
    assert Path("far").read_bytes() == Path("near").read_bytes()


def test_local_workers_learn_skipgram(w2v, corpus):
    options = ["--model", "skipgram", "--epochs", 8, "--sample", 0]
    assert "rounds" in w2v("train", corpus, *options, "--cluster", "local:2", stdin="").err
    assert w2v("analogy", "king", "man", "woman").rows[0][0] == "queen"


def test_no_scheduler_no_dask_and_no_workers_are_named(w2v, corpus, monkeypatch):
    monkeypatch.setattr("w2vcli.train.engines.connecting._CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert w2v("train", corpus, "--cluster", address).fails_with("No Dask scheduler", address)
    assert w2v("train", corpus, "--cluster", "local:0").fails_with("local:N", code=2)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert w2v("train", corpus, "--cluster", "local:2").fails_with('".[cluster]"')


def test_ctrl_c_in_a_terminal_leaves_a_checkpoint_and_no_traceback(corpus):
    options = ["--cluster", "local:2", "--epochs", "10000", "--checkpoint-every", "0"]
    command = [sys.executable, "-m", "w2vcli", "train", corpus, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        while process.poll() is None and not Path("vectors.w2v.checkpoint").exists():
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        notes = process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert "--resume" in notes
    assert "Traceback" not in notes
