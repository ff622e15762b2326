"""The version, apart from `__init__`, which reaches the whole package."""

__version__ = "0.2.0"
