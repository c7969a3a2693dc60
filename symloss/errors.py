"""The errors that symloss raises on purpose."""

from typing import Any


class SymlossError(ValueError):
    """Bad input, or a question that has no answer. The message says what to do instead."""


class WitnessedError(SymlossError):
    """An error that carries the points which prove it, in ``witness``."""

    def __init__(self, message: str, witness: tuple[Any, ...] = ()) -> None:
        super().__init__(message)
        self.witness = witness


class NotConcaveError(WitnessedError):
    """The midpoint of the two rational points in ``witness`` lies below their chord."""


class ImproperLossError(WitnessedError):
    """``witness`` holds a truth, and a report that beats the honest one."""


class TooLargeError(SymlossError):
    """An exact computation passed one of the stated limits on size."""


class MissingExtraError(SymlossError, ImportError):
    """An optional package is not installed."""


class UndefinedTestError(SymlossError, TypeError):
    """A condition compares what is not a real number. It is a ``TypeError``, as sympy's is."""
