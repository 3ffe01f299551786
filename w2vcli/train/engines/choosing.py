"""Which engine carries out a run: threads on one model, or rounds on threads or on a cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from w2vcli.train.config import ModelConfig
from w2vcli.train.engines.cluster import ClusterCrew, connected
from w2vcli.train.engines.rounds import SHARDS, Rounds, Shardable, ThreadCrew
from w2vcli.train.loop import Engine, Threads


@dataclass(frozen=True, kw_only=True)
class EngineConfig(ModelConfig):
    deterministic: bool = field(default=False, repr=False)
    cluster: str | None = field(default=None, repr=False)

    @property
    def sharing_threads(self) -> int:
        """How many threads write to the trainer's own parameters. In rounds, only one does."""
        return 1 if self.cluster or self.deterministic else self.threads

    @property
    def model_copies(self) -> int:
        """How many times the parameters are in memory at the most."""
        return 2 + 2 * min(self.threads, SHARDS) * self.deterministic + 2 * bool(self.cluster)


@contextmanager
def engine_for(trainer: Shardable, config: EngineConfig) -> Iterator[Engine]:
    if config.cluster:
        with (
            connected(config.cluster) as client,
            closing(ClusterCrew(client, trainer, config.dim, config.deterministic)) as crew,
        ):
            workers = len(crew.workers())
            yield Rounds(trainer, SHARDS if config.deterministic else workers, crew)
    elif config.deterministic:
        yield Rounds(trainer, SHARDS, ThreadCrew(trainer, min(config.threads, SHARDS)))
    else:
        yield Threads(trainer, config.threads)
