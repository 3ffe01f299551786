"""The engine of a word2vec run: threads on one model, or shards on threads or on a cluster."""

from functools import partial
from typing import Any

import numpy as np

from w2v_kernels.word2vec.adjacent import OFFSETS
from w2vcli.corpus.corpus import Corpus
from w2vcli.train.engines.cluster import ClusterWorkers
from w2vcli.train.engines.parts import Part
from w2vcli.train.engines.reading import SpreadCorpus
from w2vcli.train.engines.replicas import Plan
from w2vcli.train.engines.rounds import Rounds, ThreadWorkers
from w2vcli.train.engines.schedule import Schedule
from w2vcli.train.engines.tasks import Cluster
from w2vcli.train.engines.worker import keep_part
from w2vcli.train.loop import Engine, Threads, require_rows
from w2vcli.train.subsampling import keep_probabilities
from w2vcli.train.word2vec.ngrams import NgramTable
from w2vcli.train.word2vec.trainer import Word2VecTrainer

_PARTNERS = {"inputs": "outputs", "outputs": "inputs", "adjacent": "outputs"}
_OUTPUT_USES = 3  # times an input's, as an output is a negative too


def new_engine(
    trainer: Word2VecTrainer, corpus: Corpus, ngrams: NgramTable, cluster: Cluster | None
) -> Engine:
    settings, model = trainer.settings, trainer.parameters
    if isinstance(corpus, SpreadCorpus):
        shards = len(corpus.parts)
    elif cluster and not settings.deterministic:
        shards = len(cluster.enlist())
    elif settings.deterministic:
        shards = settings.shards
    else:
        return Threads(trainer, settings.useful_threads)

    sizes = {name: len(matrix) for name, matrix in model.items()}
    schedule = Schedule(shards, sum(sizes.values()), settings.epochs, trainer.size, trainer.chunks)
    uses = _uses(trainer, corpus, ngrams)
    ranking = np.argsort(-np.concatenate([uses[name] for name in model]), kind="stable")
    replica = trainer.replica({})
    plan = Plan(
        replica, schedule, sizes, _PARTNERS, ranking.astype(np.int32), settings.dim, settings.seed
    )
    parts = [Part(corpus.ids, shard, shards) for shard in range(shards)]
    if cluster:
        senders = [partial(_send, cluster, shard, part) for shard, part in enumerate(parts)]
        deliveries = corpus.parts if isinstance(corpus, SpreadCorpus) else senders
        workers = ClusterWorkers(cluster, plan, model, deliveries, settings.deterministic)
        return Rounds(schedule, workers)
    copies = 1 + shards * 5 / 4  # a shard's updates take a byte for each number
    require_rows(int(copies * schedule.rows), settings.dim, len(corpus.counts), "`shards`, `dim`")
    return Rounds(schedule, ThreadWorkers(plan, model, parts, settings.threads))


def _send(cluster: Cluster, shard: int, part: Part, worker: str) -> Any:
    return cluster.submit(worker, keep_part, cluster.run, shard, cluster.send(worker, part.alone()))


def _uses(trainer: Word2VecTrainer, corpus: Corpus, ngrams: NgramTable) -> dict[str, np.ndarray]:
    """How often an epoch uses each row of each matrix."""
    words = corpus.counts * keep_probabilities(corpus.counts, trainer.settings.sample)
    adjacent = [words.sum(), *words[: trainer.settings.adjacent_words]]
    return {
        "inputs": np.concatenate([words, ngrams.uses(words)]),
        "outputs": _OUTPUT_USES * trainer.loss.output_uses(words),
        "adjacent": np.repeat(adjacent, len(OFFSETS)),
    }
