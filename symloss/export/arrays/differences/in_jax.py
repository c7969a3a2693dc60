"""Teach jax to differentiate and transpose a formula's derivatives."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from symloss.export.arrays.differences.forms import Derivatives, filled, with_slot

# A `custom_jvp` has no transpose, and a `custom_vjp` no forward mode.
_PRIMITIVE = Primitive("symloss_derivative")


def derivative(derivatives: Derivatives, x: Any, *slots: Any) -> Any:
    """Return what goes in the open slot."""
    place = [slot is None for slot in slots].index(True)
    closed = (slot for slot in slots if slot is not None)
    return _PRIMITIVE.bind(x, *closed, derivatives=derivatives, place=place)


def _slots(closed: Any, place: int) -> list[Any]:
    return [*closed[:place], None, *closed[place:]]


def _abstract(x: Any, *closed: Any, derivatives: Derivatives, place: int) -> Any:
    return jax.core.ShapedArray(derivatives.shape(x, _slots(closed, place)), x.dtype)


def _evaluated(x: Any, *closed: Any, derivatives: Derivatives, place: int) -> Any:
    def on_host(*arrays: Any) -> np.ndarray:
        at, *given = (np.asarray(array, float) for array in arrays)
        return derivatives.at(at, _slots(given, place)).astype(x.dtype)

    result = jax.ShapeDtypeStruct(derivatives.shape(x, _slots(closed, place)), x.dtype)
    return jax.pure_callback(on_host, result, x, *closed) if closed else jnp.zeros_like(result)


def _jvp(given: Any, moves: Any, *, derivatives: Derivatives, place: int) -> Any:
    x, slots = given[0], _slots(given[1:], place)
    first, *rest = (None if isinstance(move, ad.Zero) else move for move in moves)
    pairs = enumerate(_slots(rest, place))
    moved = [with_slot(slots, *pair) for pair in pairs if pair[1] is not None]
    moved += [] if first is None else [[*slots, first]]
    return derivative(derivatives, x, *slots), sum(derivative(derivatives, x, *s) for s in moved)


def _transposed(change: Any, x: Any, *closed: Any, derivatives: Derivatives, place: int) -> Any:
    full = filled(_slots(closed, place), ad.instantiate_zeros(change))
    found = derivative(derivatives, x, *(None if ad.is_undefined_primal(s) else s for s in full))
    return None, *(found if ad.is_undefined_primal(slot) else None for slot in closed)


def _mapped(arrays: Any, axes: Any, **fixed: Any) -> Any:
    pairs = list(zip(arrays, axes, strict=True))
    size = next(array.shape[axis] for array, axis in pairs if axis is not None)
    return _PRIMITIVE.bind(*(batching.bdim_at_front(*pair, size) for pair in pairs), **fixed), 0


_PRIMITIVE.def_abstract_eval(_abstract)
_PRIMITIVE.def_impl(_evaluated)
mlir.register_lowering(_PRIMITIVE, mlir.lower_fun(_evaluated, multiple_results=False))
ad.primitive_jvps[_PRIMITIVE] = _jvp
ad.primitive_transposes[_PRIMITIVE] = _transposed
batching.primitive_batchers[_PRIMITIVE] = _mapped
