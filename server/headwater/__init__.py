"""The Headwater server, its agent and its command line."""

from importlib.metadata import version

__version__ = version("headwater")
