"""Finding the tests of other tools, and having the real program run one of them. Nothing here knows pytest."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
