"""Whether a risk is concave, so that its loss is proper, and whether it goes negative."""

from symloss.geometry.concavity.nonnegative import require_nonnegative
from symloss.geometry.concavity.verdict import assess

__all__ = ["assess", "require_nonnegative"]
