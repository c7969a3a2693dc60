"""Sympy nodes for vectors over the classes, their aggregates, roots and optima."""

from symloss.nodes.aggregates import (
    Aggregate,
    ExtremeOver,
    MaxOver,
    MinOver,
    ProductOver,
    RunningSum,
    Share,
    SumOver,
    cumulative,
    split_scalar,
)
from symloss.nodes.base import (
    Node,
    contains,
    depends_on,
    is_vector,
    owner,
    subexpressions,
    symbols_of,
)
from symloss.nodes.calculus import derivative, differential, gradient
from symloss.nodes.entries import Entry, Named, Stack, Within
from symloss.nodes.evaluation import Evaluator, evaluate
from symloss.nodes.kinks import Extremum, Indicator, Lead, Maximum, Minimum, sign_of_number
from symloss.nodes.optimum import Argmax, Optimum, Program
from symloss.nodes.root import Root
from symloss.nodes.substitution import Binder, fresh, mapped, substitute, unnamed
from symloss.nodes.symbols import (
    INDEX,
    Coordinate,
    N,
    P,
    Q,
    V,
    Vector,
    X,
    parameter,
    vector_parameter,
)
from symloss.nodes.writing import write_entries, write_out

__all__ = [
    "INDEX",
    "Aggregate",
    "Argmax",
    "Binder",
    "Coordinate",
    "Entry",
    "Evaluator",
    "ExtremeOver",
    "Extremum",
    "Indicator",
    "Lead",
    "MaxOver",
    "Maximum",
    "MinOver",
    "Minimum",
    "N",
    "Named",
    "Node",
    "Optimum",
    "P",
    "ProductOver",
    "Program",
    "Q",
    "Root",
    "RunningSum",
    "Share",
    "Stack",
    "SumOver",
    "V",
    "Vector",
    "Within",
    "X",
    "contains",
    "cumulative",
    "depends_on",
    "derivative",
    "differential",
    "evaluate",
    "fresh",
    "gradient",
    "is_vector",
    "mapped",
    "owner",
    "parameter",
    "sign_of_number",
    "split_scalar",
    "subexpressions",
    "substitute",
    "symbols_of",
    "unnamed",
    "vector_parameter",
    "write_entries",
    "write_out",
]
