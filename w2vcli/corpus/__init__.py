"""From raw text to int32 ids, in one pass. Names load on first use: `config` needs no Numba."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
