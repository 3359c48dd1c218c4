"""The options."""

from krmfn import Config


class AggregateAppcat(Config):
    """There are none."""
