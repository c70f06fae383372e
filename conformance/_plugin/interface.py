"""What the command and the checks' suite may use of the plugin. The names are listed in `interface.pyi`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__package__, __file__)
