"""What `conformance` may use of this package beyond its public names. They are listed in `_internal.pyi`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__package__, __file__)
