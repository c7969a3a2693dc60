"""Call the kernels of a formula on torch tensors."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import torch

from symloss.errors import SymlossError
from symloss.export.arrays.runtime.checks import real_array
from symloss.export.arrays.runtime.tensors import HEADROOM, TensorCall

_CAREFUL_ENTRIES = 1 << 16
"""On a CPU the doubted rows go in blocks of this size, which stay in the cache."""


class _OnHost(torch.autograd.Function):
    """Runs a numpy function, with no derivative, even inside ``torch.func``'s transforms."""

    @staticmethod
    def forward(function: Callable[..., Any], *tensors: Any) -> Any:
        return torch.as_tensor(np.asarray(function(*map(TorchArrays.to_host, tensors))))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.mark_non_differentiable(output)

    @staticmethod
    def vmap(info: Any, axes: Any, function: Any, *tensors: Any) -> Any:
        pairs = zip(tensors, axes[1:], strict=True)
        moved = (t[None] if axis is None else t.movedim(axis, 0) for t, axis in pairs)
        return _OnHost.apply(function, *moved), 0


class _Zero(torch.autograd.Function):
    """Zeros, with a given function as their derivative."""

    generate_vmap_rule = True

    @staticmethod
    def forward(slope: Callable[[Any], Any], at: Any) -> Any:
        return torch.zeros_like(at)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.slope, at = inputs
        ctx.save_for_backward(at)
        ctx.save_for_forward(at)

    @staticmethod
    def backward(ctx: Any, change: Any) -> Any:
        return None, ctx.slope(*ctx.saved_tensors) * change

    @staticmethod
    def jvp(ctx: Any, _: None, change: Any) -> Any:
        return ctx.slope(*ctx.saved_tensors) * change


class _Widened(torch.autograd.Function):
    """A cast whose gradient stays finite on its way back, as a softmax would turn inf into nan."""

    generate_vmap_rule = True

    @staticmethod
    def forward(tensor: Any, dtype: Any) -> Any:
        return tensor.to(dtype, copy=True)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.narrow, ctx.wide = inputs[0].dtype, output.dtype

    @staticmethod
    def backward(ctx: Any, change: Any) -> Any:
        most = torch.finfo(ctx.narrow).max / HEADROOM
        return change.clamp(-most, most).to(ctx.narrow), None

    @staticmethod
    def jvp(ctx: Any, change: Any, _: None) -> Any:
        return _Widened.apply(change, ctx.wide)


class TorchArrays:
    """torch, with the names that kernels use, for one type and one device."""

    backend = "torch"

    def __init__(self, dtype: Any, device: Any) -> None:
        self.dtype, self.device = dtype, device

    def __getattr__(self, name: str) -> Any:
        renamed = {"max": "amax", "min": "amin", "broadcast_arrays": "broadcast_tensors"}
        return getattr(torch, renamed.get(name, name))

    def asarray(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value.to(self.device, self.dtype)
        return torch.tensor(value, dtype=self.dtype, device=self.device)

    def where(self, condition: Any, chosen: Any, other: Any) -> Any:
        # Between two Python numbers torch would choose in its default type.
        chosen = self.asarray(chosen) if isinstance(chosen, float) else chosen
        return torch.where(condition, chosen, other)

    def maximum(self, a: Any, b: Any) -> Any:
        return torch.maximum(self.asarray(a), self.asarray(b))

    def minimum(self, a: Any, b: Any) -> Any:
        return torch.minimum(self.asarray(a), self.asarray(b))

    def exp(self, z: Any) -> Any:
        return torch.exp(self.asarray(z))

    def pow(self, base: Any, exponent: Any) -> Any:
        return self.asarray(base) ** exponent

    def flip(self, v: Any, axis: int) -> Any:
        return torch.flip(v, (axis,))

    def take_along_axis(self, v: Any, positions: Any, axis: int) -> Any:
        rows = max(len(v), len(positions))
        return torch.gather(v.expand(rows, -1), axis, positions.expand(rows, -1))

    def sizes(self, n: int) -> tuple[Any, Any]:
        index = torch.arange(1, n + 1, dtype=self.dtype, device=self.device)
        return index[-1], index

    def widened(self, labels: Any) -> Any:
        """Return labels on the device, in a type that holds the number of classes."""
        least = torch.promote_types(labels.dtype, self.dtype) if labels.is_floating_point() else int
        return labels.to(self.device, least)

    def as_labels(self, labels: Any, is_class: Any) -> Any:
        return torch.where(is_class, labels, 0).long()

    def finished(self, value: Any, dtype: Any) -> Any:
        return value.to(dtype).contiguous()

    def frozen(self, value: Any) -> Any:
        return value.detach() if isinstance(value, torch.Tensor) else value

    def zero_with_slope(self, slope: Callable[[Any], Any], at: Any) -> Any:
        """Return zeros, whose derivative in ``at`` is ``slope(at)``."""
        return _Zero.apply(slope, at)

    def known_any(self, flags: Any) -> bool | None:
        """Say whether any flag is set, or return ``None`` inside ``vmap`` or with no data."""
        try:
            return bool(flags.any())
        except RuntimeError:
            return None

    @staticmethod
    def to_host(tensor: Any) -> np.ndarray:
        tensor = tensor.detach().cpu()
        tensor = tensor.double() if tensor.is_floating_point() else tensor
        try:
            return tensor.numpy()
        except RuntimeError:  # Inside `torch.func.grad` it has no storage of its own.
            return np.reshape([entry.item() for entry in tensor.flatten()], tensor.shape)

    def on_host(self, function: Callable[..., Any], like: Any, *tensors: Any) -> Any:
        """Return a numpy function's result, with the shape of ``like`` and no derivative."""
        if like.is_meta:
            return self.asarray(torch.empty_like(like))
        return self.asarray(_OnHost.apply(function, *(tensor.detach() for tensor in tensors)))

    def branch(self, flags: Any, if_any: Callable[[], Any], if_none: Callable[[], Any]) -> Any:
        return if_none() if self.known_any(flags) is False else if_any()


class TorchCall(TensorCall):
    """Only the rows that the quick kernel doubts go to the careful one, in double precision."""

    def converted(self, value: Any, name: str) -> Any:
        if isinstance(value, list | tuple) and any(map(torch.is_tensor, value)):
            return torch.stack([torch.as_tensor(entry) for entry in value])
        tensor = value if torch.is_tensor(value) else torch.tensor(real_array(value, name).copy())
        if tensor.is_complex():
            raise SymlossError(f"{name} must hold real numbers, not {tensor.dtype}.")
        return tensor if tensor.layout == torch.strided else tensor.to_dense()

    def namespace(self, arrays: list[Any]) -> tuple[Any, Any]:
        dtype = reduce(torch.promote_types, (array.dtype for array in arrays))
        dtype = dtype if dtype.is_floating_point else torch.get_default_dtype()
        return TorchArrays(torch.promote_types(dtype, torch.float32), arrays[0].device), dtype

    def values(self) -> Any:
        xp, points, labels, parameters = self.xp, self.points, self.labels, self.parameters
        value, doubt, unsafe = self.quick(points, labels, parameters)
        any_doubt = xp.known_any(doubt)
        if any_doubt is None:
            return self.careful(xp, points, labels, parameters, unsafe)
        if not any_doubt:
            # A step function's values would have no graph, and `backward` would raise.
            return value if value.requires_grad else value + 0.0 * points[-1][:, :1]
        rows, good = (torch.nonzero(flags[:, 0])[:, 0] for flags in (doubt, ~doubt))
        if xp.known_any(unsafe):
            # The unsafe rows must leave the graph, or they would put nan into its derivatives.
            value = torch.zeros_like(value, memory_format=torch.contiguous_format)
            if len(good):
                kept, named = ([array[good] for array in arrays] for arrays in (points, labels))
                value = value.index_copy(0, good, self.quick(kept, named, parameters)[0])
        exact = xp if xp.device.type == "mps" else TorchArrays(torch.float64, xp.device)
        values = list(map(exact.asarray, self.given[2]))
        size = max(_CAREFUL_ENTRIES // self.n, 1) if xp.device.type == "cpu" else len(rows)
        arrays = (array.index_select(0, rows).split(size) for array in (unsafe, *labels, *points))
        redone = []
        for flags, *block in zip(*arrays, strict=True):
            at = [_Widened.apply(point, exact.dtype) for point in block[len(labels) :]]
            redone.append(xp.asarray(self.careful(exact, at, block[: len(labels)], values, flags)))
        return value.index_copy(0, rows, torch.cat(redone))
