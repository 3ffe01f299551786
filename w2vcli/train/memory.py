"""The check that a model fits in memory, made before any of it is allocated."""

from w2v_kernels.simd.matrices import padded
from w2vcli.machine import require_memory


def require_rows(rows: int, dim: int, words: int, costly: str = "`dim`") -> None:
    """`rows` counts those of every matrix and copy that a model of `words` words will hold."""
    require_memory(
        4 * padded(dim) * rows,
        f"A model of {words:,} words and {dim:,} dimensions",
        f"Lower {costly} or `max_vocab`, or raise `min_count`.",
    )
