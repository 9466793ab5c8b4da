"""Everything that the window, the command line and other programs may call; docs/api.md describes the public part.

The names are listed in api.pyi, and each is imported when first used, so that importing this module costs nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("longsurv", __file__)
