"""How sure is this estimate? Credible intervals and resampling, side by side.

``__init__.pyi`` lists the public names. Each loads its module, and the libraries beneath it, when it
is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
