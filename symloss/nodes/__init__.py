"""Sympy nodes for vectors over the classes, their aggregates, roots and optima."""

from symloss.nodes.aggregates import (
    CHOICES,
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
    is_finite,
    is_vector,
    last_named_class,
    mixes_classes,
    owner,
    split_factors,
    subexpressions,
    symbols_of,
)
from symloss.nodes.beta import IncompleteBeta
from symloss.nodes.calculus import derivative, differential, gradient
from symloss.nodes.cases import piecewise
from symloss.nodes.entries import Entry, Named, Stack, Within
from symloss.nodes.evaluation import Evaluator, evaluate
from symloss.nodes.high_roots import guard_high_roots
from symloss.nodes.kinks import Extremum, Indicator, Lead, Maximum, Minimum
from symloss.nodes.numbers import sign_of_number
from symloss.nodes.optimum import Argmax, Optimum, Program
from symloss.nodes.real_parts import guard_real_parts
from symloss.nodes.root import Crossing, Distance, Root
from symloss.nodes.substitution import Binder, depth_of, fresh, mapped, substitute, unnamed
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
    "CHOICES",
    "INDEX",
    "Aggregate",
    "Argmax",
    "Binder",
    "Coordinate",
    "Crossing",
    "Distance",
    "Entry",
    "Evaluator",
    "ExtremeOver",
    "Extremum",
    "IncompleteBeta",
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
    "depth_of",
    "derivative",
    "differential",
    "evaluate",
    "fresh",
    "gradient",
    "is_finite",
    "is_vector",
    "last_named_class",
    "mapped",
    "mixes_classes",
    "owner",
    "parameter",
    "piecewise",
    "sign_of_number",
    "split_factors",
    "split_scalar",
    "subexpressions",
    "substitute",
    "symbols_of",
    "unnamed",
    "vector_parameter",
    "write_entries",
    "write_out",
]

guard_high_roots()
guard_real_parts()
