"""The engine of a word2vec run: threads on one model, or shards on threads or on a cluster."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from w2vcli.arrays import Ids
from w2vcli.corpus.corpus import Corpus
from w2vcli.train.engines.cluster import ClusterWorkers
from w2vcli.train.engines.parts import Part
from w2vcli.train.engines.reading import SpreadCorpus
from w2vcli.train.engines.rounds import Rounds, ThreadWorkers
from w2vcli.train.engines.schedule import Schedule
from w2vcli.train.engines.shards import INPUTS, OUTPUTS, Plan
from w2vcli.train.engines.tasks import Cluster
from w2vcli.train.engines.worker import keep_part
from w2vcli.train.loop import Engine, Threads, require_rows
from w2vcli.train.word2vec.rates import sharded_rates
from w2vcli.train.word2vec.trainer import Word2VecTrainer

_OUTPUT_WEIGHT = 8  # an output is a negative too, and no mean of rows hides its errors


def new_engine(trainer: Word2VecTrainer, corpus: Corpus, cluster: Cluster | None) -> Engine:
    settings, model = trainer.settings, trainer.parameters
    if isinstance(corpus, SpreadCorpus):
        shards = len(corpus.parts)
    elif cluster and not settings.deterministic:
        shards = len(cluster.enlist())
    elif settings.deterministic:
        shards = settings.shards
    else:
        return Threads(trainer, settings.useful_threads)

    rows = sum(map(len, model.values()))
    schedule = Schedule(shards, rows, settings.epochs, trainer.size, trainer.chunks)
    plan = Plan(_for_shards(trainer), schedule, _ranks(trainer.uses), settings.dim, settings.seed)
    parts = [Part(corpus.ids, shard, shards) for shard in range(shards)]
    if cluster:
        senders = [partial(_send, cluster, shard, part) for shard, part in enumerate(parts)]
        deliveries = corpus.parts if isinstance(corpus, SpreadCorpus) else senders
        workers = ClusterWorkers(cluster, plan, model, deliveries, settings.deterministic)
        return Rounds(schedule, workers)
    require_rows((1 + shards) * rows, settings.dim, len(corpus.counts), "`shards`, `dim`")
    return Rounds(schedule, ThreadWorkers(plan, model, parts, settings.threads))


def _for_shards(trainer: Word2VecTrainer) -> Word2VecTrainer:
    outputs = 1.0 if trainer.output_rates is None else trainer.output_rates
    return replace(
        trainer.replica({}, threads=1),
        rates=sharded_rates(trainer.rates, trainer.uses[INPUTS], trainer.size),
        output_rates=sharded_rates(outputs, trainer.uses[OUTPUTS], trainer.size),
    )


def _send(cluster: Cluster, shard: int, part: Part, worker: str) -> Any:
    return cluster.submit(worker, keep_part, cluster.run, shard, cluster.send(worker, part.alone()))


def _ranks(uses: dict[str, np.ndarray]) -> dict[str, Ids]:
    """Each row's place among all rows, by how much it gains from merging often."""
    weights = [each * (_OUTPUT_WEIGHT if name == OUTPUTS else 1) for name, each in uses.items()]
    ranks = np.empty(sum(map(len, weights)), np.int32)
    ranks[np.argsort(-np.concatenate(weights), kind="stable")] = np.arange(len(ranks))
    return dict(zip(uses, np.split(ranks, np.cumsum([*map(len, weights)])), strict=False))
