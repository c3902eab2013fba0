"""Pictures of models and results, and the HTML report.

Each picture draws on a matplotlib `ax`, or on a new figure that suits it, and returns the axes.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
