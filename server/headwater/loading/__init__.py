"""Load files into a server."""

from headwater.loading.loader import load_files
from headwater.loading.outcome import FileOutcome, Outcome, Problem, Watcher

__all__ = ["FileOutcome", "Outcome", "Problem", "Watcher", "load_files"]
