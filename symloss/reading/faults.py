"""The limits on input, and errors that point at a place in it."""

from collections.abc import Iterator
from contextlib import contextmanager

from symloss.errors import SymlossError

MAX_LENGTH = 100_000
"""Characters in a text, and terms in a formula once its sums and named parts are written out."""
MAX_CURVE_LENGTH = 20_000
"""Characters in a margin loss or a weight, which has one variable and few pieces."""
MAX_BRANCHES = 300
"""Cases in one formula by cases."""
MAX_NESTING = 60
"""Brackets inside brackets, and operations inside operations."""
MAX_DIGITS = 1_000
"""Digits in a number's numerator or denominator, whether it is typed or worked out."""
MAX_EXPONENT = 10_000
"""The size of a numeric exponent."""
MAX_CLASSES = 1_000_000
MAX_WRITTEN_OUT = 2_500
"""Terms of the sums that have no index-free form."""

NOWHERE = -1
_CONTEXT = 36


class Fault(SymlossError):
    """Bad input, at an offset in a text that the raiser need not have."""

    def __init__(self, message: str, at: int = NOWHERE) -> None:
        super().__init__(message)
        self.at = at


def too_deep(at: int = NOWHERE) -> Fault:
    return Fault(f"The formula is nested more than {MAX_NESTING} deep. Flatten it.", at)


def too_long() -> Fault:
    return Fault(f"In full, the formula has over {MAX_LENGTH:,} terms. Write it with sums.")


def require_short_curve(source: object, subject: str) -> None:
    """Refuse unread a function of one variable that is far longer than its pieces could need."""
    if isinstance(source, str) and len(source) > MAX_CURVE_LENGTH:
        raise SymlossError(
            f"The {subject} has {len(source):,} characters, and the limit is "
            f"{MAX_CURVE_LENGTH:,}. Use fewer terms or fewer digits."
        )


def set_apart(at: int) -> Fault:
    return Fault(
        "This may be a factor, or an equation number, a remark or another formula. "
        "Leave out what is no part of the formula, or write * for a product.",
        at,
    )


@contextmanager
def pointing_into(source: object) -> Iterator[None]:
    """Show the place of any ``Fault`` with a caret, if ``source`` is text."""
    try:
        yield
    except Fault as fault:
        placed = isinstance(source, str) and fault.at != NOWHERE
        place = _excerpt(str(source), fault.at) if placed else ""
        raise SymlossError(f"{fault}{place}") from None


def _excerpt(text: str, at: int) -> str:
    start, end = max(0, at - _CONTEXT), at + _CONTEXT
    before = "..." * (start > 0) + text[start:at]
    line = before + text[at:end] + "..." * (end < len(text))
    visible = "".join(character if character.isprintable() else " " for character in line)
    return f"\n    {visible.rstrip()}\n    {' ' * len(before)}^"
