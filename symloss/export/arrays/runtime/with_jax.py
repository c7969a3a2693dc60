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
    """Shapes are fixed, so if the quick kernel doubts any row, the careful one takes them all."""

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
        value, doubt, unsafe = self.quick(xp.frozen(points), labels, xp.frozen(parameters))

        def quick() -> Any:
            # The compiler merges this with the run above, which gave only the flags.
            is_open = ~_anywhere(doubt)
            gated = (
                [_gated(array, is_open) for array in arrays] for arrays in (points, parameters)
            )
            return self.quick(next(gated), labels, next(gated))[0]

        def careful() -> Any:
            return self.careful(xp, points, labels, parameters, unsafe)

        known = xp.known_any(doubt)
        if known is not None:
            return careful() if known else self.quick(points, labels, parameters)[0]
        value = quick()
        return xp.branch(doubt, careful, lambda: value)
