"""The generic checks, which learn what a controller does with a sample and then compare. Nothing here knows pytest.

Start in `definitions`, where each check is one `Check` record and one function. The function works through a
`CheckContext`, and `CheckRunner` calls it for each sample. `docs/check.md` explains the terms.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
