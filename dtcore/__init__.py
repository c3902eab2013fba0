"""Dynamic textures: video and multichannel time series as linear dynamical systems.

Names load on first use, so `import dtcore` does not wait for scikit-learn or FFmpeg.
`__init__.pyi` lists them, for this loader and for type checkers alike.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
