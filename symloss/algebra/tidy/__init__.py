"""Equal forms of an expression: cleaned, expanded for matching, or as short as can be found."""

from symloss.algebra.tidy.rewrites import cleaned, normal_form, undominated
from symloss.algebra.tidy.shortest import tidy, tidy_twice

__all__ = ["cleaned", "normal_form", "tidy", "tidy_twice", "undominated"]
