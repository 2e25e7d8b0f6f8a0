"""The program's exit statuses, as exceptions with its own words."""


class SparsedistError(RuntimeError):
    """Any failure."""


class InputError(SparsedistError, ValueError):
    """A bad job, argument, cell or file."""


class Stopped(SparsedistError):
    """A run saved and stopped, on a signal or at its time limit. `resume=True` continues it."""
