"""Call the kernels of a formula on jax arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from symloss.errors import SymlossError
from symloss.export.arrays.runtime.checks import real_array
from symloss.export.arrays.runtime.tensors import TensorCall

_CHUNKS = 16
_FEWEST_ROWS = 4


def _anywhere(flags: Any) -> Any:
    """Say whether any flag is set, in the whole of a ``vmap``, so that a branch stays a branch."""
    reduced = jax.custom_batching.custom_vmap(lambda flags: jnp.any(flags))
    reduced.def_vmap(lambda size, is_mapped, flags: (_anywhere(flags), False))
    return reduced(flags)


def _gated(value: Any, is_open: Any) -> Any:
    """Return ``value``, through which derivatives pass only if the gate is open."""
    gate = jax.custom_jvp(lambda value, is_open: value)
    gate.defjvp(lambda given, moves: (gate(*given), jnp.where(given[1], moves[0], 0)))
    return gate(value, is_open)


class JaxArrays:
    """``jax.numpy``, with the names that kernels use, for one type."""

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

    def placed(self, value: Any) -> Any:
        return value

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

    def on_host_if(self, flags: Any, function: Any, like: Any, *arrays: Any) -> Any:
        arrays = self.frozen(arrays)
        return self.branch(
            flags,
            lambda: self.on_host(function, like, flags, *arrays),
            lambda: jnp.zeros(like.shape, self.dtype),
        )

    def branch(self, flags: Any, if_any: Callable[[], Any], if_none: Callable[[], Any]) -> Any:
        known = self.known_any(flags)
        if known is not None:
            return if_any() if known else if_none()
        # Without the checkpoint, the branch's intermediates would be allocated even if not taken.
        return jax.lax.cond(_anywhere(flags), jax.checkpoint(if_any), if_none)


class JaxCall(TensorCall):
    """Shapes are fixed in a trace, so the doubted rows go to the careful kernel in whole chunks."""

    def converted(self, value: Any, name: str) -> Any:
        is_traced = any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(value))
        array = jnp.asarray(value if is_traced else real_array(value, name))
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

        arrays = self.points, self.labels, unsafe
        taken = jax.tree.map(lambda array: array.at[rows].get(mode="clip"), arrays)
        return value.at[rows].set(jax.lax.map(redo, (rows, *taken)), mode="drop")
