"""The Python interface, which the commands call too. See docs/python.md.

`api.pyi` lists the names. Each is imported at its first use, so that a query waits for no trainer.
Failures that a caller can mend raise `W2vError`. Notes go to the logger `w2vcli`, at level INFO.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("w2vcli", __file__)
