"""Teach torch to differentiate and transpose a formula's derivatives."""

from __future__ import annotations

from typing import Any

import torch

from symloss.export.arrays.differences.forms import Derivatives, filled, with_slot
from symloss.export.arrays.runtime.with_torch import TorchArrays


class _Sum(torch.autograd.Function):
    """Inside a ``jvp``, an outer forward mode follows a ``Function`` but would miss a plain sum."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*parts: Any) -> Any:
        return sum(parts)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.count = len(inputs)

    @staticmethod
    def backward(ctx: Any, change: Any) -> Any:
        return (change,) * ctx.count

    @staticmethod
    def jvp(ctx: Any, *moves: Any) -> Any:
        return _Sum.apply(*moves)


class _Derivative(torch.autograd.Function):
    @staticmethod
    def forward(derivatives: Derivatives, x: Any, *slots: Any) -> Any:
        if x.is_meta:
            return x.new_empty(derivatives.shape(x, slots))
        on_host = [None if slot is None else TorchArrays.to_host(slot) for slot in slots]
        return x.new_tensor(derivatives.at(TorchArrays.to_host(x), on_host))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.derivatives, *tensors = inputs
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)

    @staticmethod
    def backward(ctx: Any, change: Any) -> Any:
        x, *slots = ctx.saved_tensors
        full = filled(slots, change)
        opened = [[*full, None], *(with_slot(full, place, None) for place in range(len(full)))]
        pairs = zip(opened, ctx.needs_input_grad[1:], strict=True)
        return None, *(
            derivative(ctx.derivatives, x, *slots) if is_needed else None
            for slots, is_needed in pairs
        )

    @staticmethod
    def jvp(ctx: Any, _: None, move: Any, *moves: Any) -> Any:
        x, *slots = ctx.saved_tensors
        moved = [with_slot(slots, *pair) for pair in enumerate(moves) if pair[1] is not None]
        return _Sum.apply(*(derivative(ctx.derivatives, x, *s) for s in ([*slots, move], *moved)))

    @staticmethod
    def vmap(info: Any, axes: Any, derivatives: Derivatives, *tensors: Any) -> Any:
        def in_front(tensor: Any, axis: int | None) -> Any:
            if axis is not None:
                return tensor.movedim(axis, 0)
            return None if tensor is None else tensor.expand(info.batch_size, *tensor.shape)

        return derivative(derivatives, *map(in_front, tensors, axes[1:])), 0


def derivative(derivatives: Derivatives, x: Any, *slots: Any) -> Any:
    """Return what goes in the open slot."""
    return _Derivative.apply(derivatives, x, *slots)
