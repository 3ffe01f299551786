"""Which engine carries out word2vec: threads on one model, or rounds on threads or on a cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from w2vcli.train.engines.cluster import ClusterWorkers, connected
from w2vcli.train.engines.rounds import SHARDS, Rounds, Shardable, ThreadWorkers
from w2vcli.train.loop import Engine, Threads
from w2vcli.train.word2vec.settings import Word2VecSettings


@contextmanager
def engine_for(trainer: Shardable, settings: Word2VecSettings) -> Iterator[Engine]:
    if settings.cluster:
        with (
            connected(settings.cluster) as client,
            closing(
                ClusterWorkers(client, trainer, settings.dim, settings.deterministic)
            ) as workers,
        ):
            yield Rounds(
                trainer, SHARDS if settings.deterministic else len(workers.addresses()), workers
            )
    elif settings.deterministic:
        yield Rounds(trainer, SHARDS, ThreadWorkers(trainer, min(settings.threads, SHARDS)))
    else:
        yield Threads(trainer, settings.useful_threads)


def model_copies(settings: Word2VecSettings) -> int:
    """How many times the parameters are in memory at the most."""
    replicas = min(settings.threads, SHARDS) * settings.deterministic
    return 2 * (1 + replicas + bool(settings.cluster) + (settings.optimizer == "batch"))
