"""Reach a cluster: the client behind the `kube` fixture, manifests and simulated Nodes.

The public names are in `__init__.pyi`. Each is imported on first use, as the official client is slow to import.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
