"""Training on real Dask workers, all on this machine's loopback."""

import gzip
import itertools
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import dask
import distributed
import psutil
import pytest

from w2vcli import api
from w2vcli.errors import W2vError
from w2vcli.train.engines import worker
from w2vcli.train.engines.tasks import Cluster, connected
from w2vcli.train.engines.worker import LostWorkerError, Peers
from w2vcli.train.word2vec.updates import SharedMatrix

OPTIONS = ["--deterministic", "--epochs", 8, "--dim", 24]
IN_PROCESS = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
IN_PROCESS |= {"host": "127.0.0.1", "protocol": "tcp://", "processes": False}


@pytest.fixture(scope="module")
def client():
    with connected("local:2") as client:
        yield client


@pytest.fixture(autouse=True)
def few_rounds(monkeypatch):
    """On so small a corpus, a round is nearly all messages."""
    monkeypatch.setattr("w2vcli.train.engines.rounds._ROUNDS_PER_RUN", 32)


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
    monkeypatch.setattr("w2vcli.train.engines.tasks._CONNECT_SECONDS", 0.5)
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


@pytest.fixture
def alone(w2v, corpus):
    """The file that threads make."""
    w2v("train", corpus, *OPTIONS, "-o", "near")
    return Path("near").read_bytes()


def in_cycle(monkeypatch, number, act):
    """Act when one of the two workers has its orders for that cycle, and waits for the other."""
    submit, orders = Cluster.submit, itertools.count(1)

    def act_then_submit(cluster, host, function, *arguments):
        if function is worker.learn and next(orders) == 2 * number:
            act()
        return submit(cluster, host, function, *arguments)

    monkeypatch.setattr(Cluster, "submit", act_then_submit)


@pytest.mark.parametrize("checkpoints", [[], ["--checkpoint-every", 0]])
def test_killing_a_worker_changes_nothing(
    w2v, client, address, corpus, alone, monkeypatch, checkpoints
):
    client.wait_for_workers(2, timeout=120)
    in_cycle(monkeypatch, 3, psutil.Process(client.cluster.workers[0].pid).kill)
    run = w2v("train", corpus, *OPTIONS, *checkpoints, "--cluster", address, "-o", "far")
    assert "A worker was lost" in run.err
    assert Path("far").read_bytes() == alone


def test_a_run_stopped_in_mid_cycle_resumes_on_threads(
    w2v, client, address, corpus, alone, monkeypatch
):
    client.wait_for_workers(2, timeout=120)
    in_cycle(monkeypatch, 3, lambda: signal.raise_signal(signal.SIGINT))
    run = w2v("train", corpus, *OPTIONS, "--cluster", address, "-o", "far")
    assert run.fails_with("--resume", code=130), run.err
    assert "Resuming" in w2v("train", corpus, "--resume", "far.checkpoint").err
    assert Path("far").read_bytes() == alone


def test_two_runs_that_each_take_one_worker_first_do_not_deadlock(
    client, address, corpus, alone, monkeypatch
):
    client.wait_for_workers(2, timeout=120)
    submit, both, sent = Cluster.submit, threading.Barrier(2, timeout=120), {}

    def cross(cluster, host, function, *arguments):
        if function is not worker.learn or sent.setdefault(cluster.run, 0) == 2:
            return submit(cluster, host, function, *arguments)
        host = cluster.present()[(list(sent).index(cluster.run) + sent[cluster.run]) % 2]
        sent[cluster.run] += 1
        future = submit(cluster, host, function, *arguments)
        both.wait()
        time.sleep(0.2)
        return future

    monkeypatch.setattr(Cluster, "submit", cross)
    options = {"deterministic": True, "epochs": 8, "dim": 24, "cluster": address}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: api.train(corpus, output=name, **options), ["one", "two"]))
    assert Path("one").read_bytes() == Path("two").read_bytes() == alone


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def held_on_workers(client):
    """The runs and channels that the workers hold."""

    def held(dask_worker):
        from w2vcli.train.engines.worker import _runs

        return [*_runs, *(name for name in dask_worker.handlers if name.startswith("w2v"))]

    return [each for of_worker in client.run(held).values() for each in of_worker]


def test_workers_let_go_of_a_run_whose_driver_vanishes(client, address, corpus, monkeypatch):
    client.wait_for_workers(2, timeout=120)
    join, drivers, held = Cluster.join, [], []
    monkeypatch.setattr(Cluster, "join", lambda c, stop: drivers.append(c) or join(c, stop))

    def vanish():
        held.extend(held_on_workers(client))
        drivers[0].client.close()
        drivers[0].present()

    in_cycle(monkeypatch, 2, vanish)
    with pytest.raises(W2vError, match="scheduler no longer answers"):
        api.train(corpus, epochs=8, dim=24, cluster=address)
    assert held and soon(lambda: not held_on_workers(client))


def test_a_task_that_ends_after_its_reading_was_given_up_leaves_no_part(client):
    cluster = Cluster(client)
    host, given_up = cluster.enlist()[0], cluster.run
    cluster.join()
    cluster.forget()
    with suppress(LostWorkerError):
        cluster.results([cluster.submit(host, worker.keep_part, given_up, 0, None)])
    assert cluster.join()[host] == []
    cluster.forget()


def test_a_local_worker_that_is_slow_to_restart_is_not_given_up():
    setting = {"distributed.deploy.lost-worker-timeout": "1ms"}
    with dask.config.set(setting), connected("local:1") as own:
        nanny = own.cluster.workers[0]
        killed = nanny.worker_address
        psutil.Process(nanny.pid).kill()
        while own.cluster.workers and set(own.nthreads()) <= {killed}:
            time.sleep(0.05)
        assert own.cluster.workers


def test_workers_may_share_a_process(w2v, corpus, alone):
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **IN_PROCESS) as two:
        w2v("train", corpus, *OPTIONS, "--cluster", two.scheduler_address, "-o", "far")
    assert Path("far").read_bytes() == alone


def test_a_worker_that_closes_stops_waiting_for_its_peers():
    def wait_alone(hosts):
        peers = Peers("alone", hosts)
        Path("waiting").touch()
        with suppress(LostWorkerError):
            peers.exchange([b"", b""])
        Path("free").touch()

    with distributed.LocalCluster(n_workers=2, **IN_PROCESS) as two, two.get_client() as own:
        hosts = list(own.nthreads())
        for each in two.workers.values():
            each.handlers["alone"] = lambda **message: None
        distributed.fire_and_forget(own.submit(wait_alone, hosts))
        assert soon(Path("waiting").exists)
    assert soon(Path("free").exists)


@pytest.fixture
def shared_files(client, corpus, monkeypatch):
    """Plain text to cut, a compressed table and a file to pass over."""
    client.wait_for_workers(2, timeout=120)
    monkeypatch.setattr("w2vcli.train.engines.cluster._LEAST_BYTES", 0)
    Path("texts").mkdir()
    Path("texts/a.txt").write_text(corpus.read_text(), "utf-8-sig", newline="\r\n")
    rows = b'{"id": 1, "text": "the empress of caf\\u00e9 rules the land"}\n' * 20
    rows += b'{"id": 2, "text": ""}\n' * 5
    Path("texts/b.jsonl.gz").write_bytes(gzip.compress(rows))
    Path("texts/README").write_text("about " * 20)
    return "texts"


def test_workers_read_what_the_driver_would_and_a_lost_part_is_read_again(
    w2v, client, address, shared_files, planted, monkeypatch
):
    in_cycle(monkeypatch, 3, psutil.Process(client.cluster.workers[0].pid).kill)
    run = w2v("train", shared_files, "--epochs", 12, "--dim", 24, "--cluster", address, "-o", "far")
    for told in "workers read the corpus", "b.jsonl.gz as", "Passed over", "worker was lost":
        assert told in run.err
    assert "5 of 25 rows have no text" in run.err
    w2v("train", shared_files, "--epochs", 1, "-o", "near")
    far, near = api.load("far"), api.load("near")
    assert (far.corpus, far.vectors.tokenizer) == (near.corpus, near.vectors.tokenizer)
    assert list(far.vectors.vocabulary) == list(near.vectors.vocabulary)
    assert (far.vectors.vocabulary.counts == near.vectors.vocabulary.counts).all()
    assert w2v("analogy", "king", "man", "woman", "--vectors", "far").rows[0][0] == "queen"


def test_the_driver_reads_if_a_worker_is_killed_while_reading(
    w2v, client, address, shared_files, monkeypatch
):
    send, victims = Cluster.send, [psutil.Process(client.cluster.workers[0].pid)]

    def kill_then_send(cluster, host, value):
        if victims:
            victims.pop().kill()
        return send(cluster, host, value)

    monkeypatch.setattr(Cluster, "send", kill_then_send)
    run = w2v("train", shared_files, "--epochs", 12, "--dim", 24, "--cluster", address)
    assert run.code == 0 and "workers read" not in run.err
    assert w2v("analogy", "king", "man", "woman").rows[0][0] == "queen"


@pytest.mark.parametrize("on_cluster", [True, False])
def test_a_run_whose_workers_read_resumes(w2v, address, shared_files, monkeypatch, on_cluster):
    in_cycle(monkeypatch, 2, lambda: signal.raise_signal(signal.SIGINT))
    assert w2v("train", shared_files, "--epochs", 4, "--dim", 24, "--cluster", address).code == 130
    run = w2v(
        "train", shared_files, "--resume", "vectors.w2v", *["--cluster", address] * on_cluster
    )
    assert run.code == 0 and "Resuming" in run.err
    assert ("workers read the corpus" in run.err) == on_cluster


def test_text_is_sent_to_workers_that_have_other_files(w2v, address, shared_files, monkeypatch):
    monkeypatch.setattr("w2vcli.corpus.text._stamp", lambda path: (path.stat().st_size, 0))
    run = w2v("train", shared_files, "--epochs", 1, "--dim", 24, "--cluster", address)
    assert run.code == 0 and "workers read" not in run.err


def test_a_bad_byte_in_a_workers_piece_is_named_by_its_line(w2v, address, shared_files):
    Path("bad.txt").write_bytes("the café is open\n".encode() * 100_000 + b"caf\xe9 au lait\n")
    assert w2v("train", "bad.txt", "--cluster", address).fails_with("bad.txt", "line 100001")


def test_local_workers_learn_skipgram(w2v, corpus):
    options = ["--model", "skipgram", "--epochs", 8, "--sample", 0, "--dim", 24]
    assert "rounds" in w2v("train", corpus, *options, "--cluster", "local:2", stdin="").err
    assert w2v("analogy", "king", "man", "woman").rows[0][0] == "queen"


def test_a_workers_threads_share_a_shard_and_copy_its_hot_rows(w2v, corpus, monkeypatch):
    lent, lend = set(), SharedMatrix.lend_copies
    monkeypatch.setattr(SharedMatrix, "lend_copies", lambda m: lent.add(len(m.whole)) or lend(m))
    monkeypatch.setattr("w2vcli.train.word2vec.updates._LEAST_USES", 100)
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **IN_PROCESS) as one:
        options = {"model": "skipgram", "epochs": 8, "sample": 0, "dim": 24}
        model = api.train(corpus, cluster=one.scheduler_address, output="vectors.w2v", **options)
    assert min(lent) > len(model.vectors)
    assert w2v("analogy", "king", "man", "woman").rows[0][0] == "queen"


def test_no_scheduler_no_dask_and_no_workers_are_named(w2v, corpus, monkeypatch):
    monkeypatch.setattr("w2vcli.train.engines.tasks._CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert w2v("train", corpus, "--cluster", address).fails_with("No Dask scheduler", address)
    assert w2v("train", corpus, "--cluster", "local:0").fails_with("local:N", code=2)
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "w2vcli.train.engines.tasks")
    assert w2v("train", corpus, "--cluster", "local:2").fails_with('".[cluster]"')


def test_ctrl_c_in_a_terminal_leaves_a_checkpoint_and_no_traceback(corpus):
    options = [
        "--cluster",
        "local:2",
        "--epochs",
        "10000",
        "--checkpoint-every",
        "0",
        "--dim",
        "24",
    ]
    command = [sys.executable, "-m", "w2vcli", "train", corpus, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        while process.poll() is None and not Path("vectors.w2v.checkpoint").exists():
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        notes = process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert "--resume" in notes
    assert "Traceback" not in notes
