"""sparsedist's results as pandas frames: `load("run/results.h5").steps`."""

from .results import Results, ResultsError, load

__all__ = ["Results", "ResultsError", "load"]
