"""A cluster, what is installed on it, and the controller's processes. Nothing here knows pytest."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
