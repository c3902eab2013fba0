"""Attributes that are computed on first use."""

from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    lazy = cached_property
else:

    class lazy(cached_property):
        """`cached_property` as of Python 3.12.

        That of 3.11 takes one lock for all instances, so threads would compute theirs in turn.
        """

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = vars(instance)[self.attrname] = self.func(instance)
            return value
