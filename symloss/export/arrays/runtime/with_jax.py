"""Call the kernels of a formula on jax arrays."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from symloss.errors import SymlossError
from symloss.export.arrays.runtime.calling import Kernels
from symloss.export.arrays.runtime.checks import Signature, real_array
from symloss.export.arrays.runtime.tensors import TensorCall

_CHUNKS = 16
_FEWEST_ROWS = 4
_LOOP_ENTRIES = 2048


def _anywhere(flags: Any) -> Any:
    """Say whether any flag is set, in the whole of a ``vmap``, so that a branch stays a branch."""
    reduced = jax.custom_batching.custom_vmap(lambda flags: jnp.any(flags))
    reduced.def_vmap(lambda size, is_mapped, flags: (_anywhere(flags), False))
    return reduced(flags)


def _is_traced(value: Any) -> bool:
    return any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(value))


def _with_slopes(function: Callable[[Any], Any], points: Any) -> Any:
    """Return a column of values, the gradient of each in its own row, and what else it gives."""
    value, back, extra = jax.vjp(function, points, has_aux=True)
    return (value, *back(jnp.ones_like(value))), extra


def _at_rows(arrays: Any, rows: Any) -> Any:
    return jax.tree.map(lambda array: array.at[rows].get(mode="clip"), arrays)


def _gated(value: Any, is_open: Any) -> Any:
    """Return ``value``, through which derivatives pass only if the gate is open."""
    gate = jax.custom_jvp(lambda value, is_open: value)
    gate.defjvp(lambda given, moves: (gate(*given), jnp.where(given[1], moves[0], 0)))
    return gate(value, is_open)


class JaxArrays:
    """``jax.numpy``, with the names that kernels use, for one type."""

    backend = "jax"

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype

    def __getattr__(self, name: str) -> Any:
        return getattr(jax.scipy.special if name.startswith("erf") else jnp, name)

    def asarray(self, value: Any) -> Any:
        return jnp.asarray(value, self.dtype)

    def where(self, condition: Any, chosen: Any, other: Any) -> Any:
        chosen = self.asarray(chosen) if isinstance(chosen, float) else chosen
        return jnp.where(condition, chosen, other)

    def sizes(self, n: int) -> tuple[Any, Any]:
        return self.dtype.type(n), jnp.arange(1, n + 1, dtype=self.dtype)

    def widened(self, labels: Any) -> Any:
        """Return labels in a type that holds the number of classes."""
        return labels.astype(int if labels.dtype.kind in "biu" else float)

    def as_labels(self, labels: Any, is_class: Any) -> Any:
        return jnp.where(is_class, labels, 0).astype(jnp.int32)

    def finished(self, value: Any, dtype: Any) -> Any:
        return value.astype(dtype)

    def frozen(self, value: Any) -> Any:
        return jax.lax.stop_gradient(value)

    def zero_with_slope(self, slope: Callable[[Any], Any], at: Any) -> Any:
        """Return zeros, whose derivative in ``at`` is ``slope(at)``."""
        zero = jax.custom_jvp(lambda at: jnp.zeros_like(at))
        zero.defjvp(lambda given, moves: (zero(*given), slope(*given) * moves[0]))
        return zero(at)

    def known_any(self, flags: Any) -> bool | None:
        """Say whether any flag is set, or return ``None`` inside a trace."""
        try:
            return bool(jnp.any(flags))
        except jax.errors.ConcretizationTypeError:
            return None

    def to_host(self, array: Any) -> np.ndarray:
        array = np.asarray(self.frozen(array))
        return array if array.dtype.kind in "iub" else array.astype(float)

    def on_host(self, function: Callable[..., Any], like: Any, *arrays: Any) -> Any:
        """Return a numpy function's result, with the shape of ``like`` and no derivative."""

        def called(*given: Any) -> np.ndarray:
            return np.asarray(function(*(np.asarray(a, float) for a in given)), self.dtype)

        result = jax.ShapeDtypeStruct(like.shape, self.dtype)
        return jax.pure_callback(called, result, *self.frozen(arrays), vmap_method="expand_dims")

    def branch(self, flags: Any, if_any: Callable[[], Any], if_none: Callable[[], Any]) -> Any:
        known = self.known_any(flags)
        if known is not None:
            return if_any() if known else if_none()
        # Without the checkpoint, the branch's intermediates would be allocated even if not taken.
        return jax.lax.cond(_anywhere(flags), jax.checkpoint(if_any), if_none)


class JaxCall(TensorCall):
    """Shapes are fixed in a trace, so the doubted rows go to the careful kernel in whole chunks."""

    def __init__(
        self, signature: Signature, kernels: Kernels, points: Any, y: Any, parameters: Any
    ) -> None:
        super().__init__(signature, kernels, points, y, parameters)
        self.may_move_parameters = _is_traced(parameters)

    def converted(self, value: Any, name: str) -> Any:
        array = jnp.asarray(value if _is_traced(value) else real_array(value, name))
        if jnp.iscomplexobj(array):
            raise SymlossError(f"{name} must hold real numbers, not {array.dtype}.")
        return array

    def namespace(self, arrays: list[Any]) -> tuple[Any, Any]:
        dtype = jnp.result_type(*arrays, float)
        return JaxArrays(jnp.promote_types(dtype, jnp.float32)), dtype

    def values(self) -> Any:
        xp, points, labels, parameters = self.xp, self.points, self.labels, self.parameters
        _, doubt, unsafe = self.quick(xp.frozen(points), labels, xp.frozen(parameters))
        any_doubt = xp.known_any(doubt)
        if any_doubt:
            return self.careful(xp, points, labels, parameters, unsafe)
        if any_doubt is False:
            return self.quick(points, labels, parameters)[0]
        is_training = self.width == 1 and not self.may_move_parameters
        if is_training and len(doubt) >= _CHUNKS * _FEWEST_ROWS:
            return self._with_own_gradient()
        return self._traced()

    def _traced(self) -> Any:
        """Return the values in a form that jax can differentiate in any way."""
        xp, points, labels, parameters = self.xp, self.points, self.labels, self.parameters
        _, doubt, unsafe = self.quick(xp.frozen(points), labels, xp.frozen(parameters))
        # An unsafe row would put nan into the derivatives. In a parameter's, it would spoil all.
        is_spoilt = _anywhere(unsafe) if parameters else False
        doubt = doubt | is_spoilt
        gated = [_gated(point, ~doubt) for point in points]
        # The compiler merges this run with the one above, which gave only the flags.
        value = self.quick(gated, labels, [_gated(given, ~is_spoilt) for given in parameters])[0]
        return xp.branch(doubt, lambda: self._redone(value, doubt, unsafe), lambda: value)

    def _redone(self, value: Any, doubt: Any, unsafe: Any) -> Any:
        """Put the doubted rows first, and run the careful kernel on each chunk that holds any."""
        xp, count = self.xp, len(value)
        if count < _CHUNKS * _FEWEST_ROWS:
            careful = self.careful(xp, self.points, self.labels, self.parameters, unsafe)
            return jnp.where(doubt, careful, value)
        size = -(-count // _CHUNKS)
        (rows,) = jnp.nonzero(doubt[:, 0], size=size * _CHUNKS, fill_value=count)
        rows = rows.reshape(_CHUNKS, size)

        def redo(chunk: Any) -> Any:
            numbers, points, labels, unsafe = chunk
            return xp.branch(
                numbers < count,
                lambda: self.careful(xp, points, labels, self.parameters, unsafe),
                lambda: jnp.zeros((size, self.width), xp.dtype),
            )

        taken = _at_rows((self.points, self.labels, unsafe), rows)
        return value.at[rows].set(jax.lax.map(redo, (rows, *taken)), mode="drop")

    def _with_own_gradient(self) -> Any:
        """Return the same, with a gradient that costs no more than the doubted rows need.

        That takes a loop of unknown length, which jax cannot reverse. So the loop finds each row's
        gradient with its value, and higher derivatives come from the general form.
        """

        def general(points: Any, fixed: Any) -> Any:
            return self._on(points, *fixed)._traced()

        def general_slopes(points: Any, fixed: Any) -> Any:
            return _with_slopes(lambda points: (general(points, fixed), None), points)[0]

        def first_order(given: Any, moves: Any) -> Any:
            value, slopes = sloped(*given)
            changes = (slope * move for slope, move in zip(slopes, moves[0], strict=True))
            return value, sum(change.sum(-1, keepdims=True) for change in changes)

        sloped = jax.custom_jvp(lambda points, fixed: self._on(points, *fixed)._looped())
        sloped.defjvp(lambda given, moves: jax.jvp(general_slopes, given, moves))
        function = jax.custom_jvp(general)
        function.defjvp(first_order)
        return function(self.points, (self.labels, self.parameters, self.given[2]))

    def _on(self, *arrays: Any) -> JaxCall:
        """Return this call on other arrays, as a rule for a derivative may outlive the trace."""
        call = copy(self)
        call.points, call.labels, call.parameters, values = arrays
        call.given = *self.given[:2], values
        return call

    def _looped(self) -> Any:
        """Return the values and their gradients, those of the doubted rows a few at a time."""

        def quick(points: Any) -> Any:
            value, *flags = self.quick(points, self.labels, self.parameters)
            return value, flags

        found, (doubt, unsafe) = _with_slopes(quick, self.points)
        count = len(doubt)
        size = min(max(_LOOP_ENTRIES // self.n, _FEWEST_ROWS), count)
        (numbers,) = jnp.nonzero(doubt[:, 0], size=count + size, fill_value=count)

        def redo(step: Any, found: Any) -> Any:
            rows = jax.lax.dynamic_slice(numbers, (step * size,), (size,))
            points, labels, flags = _at_rows((self.points, self.labels, unsafe), rows)
            better, _ = _with_slopes(
                lambda at: (self.careful(self.xp, at, labels, self.parameters, flags), None), points
            )
            return jax.tree.map(lambda old, new: old.at[rows].set(new, mode="drop"), found, better)

        return jax.lax.fori_loop(0, -(-doubt.sum() // size), redo, found)
