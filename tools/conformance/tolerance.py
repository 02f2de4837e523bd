"""How far a floating-point result may lie from PyTorch's."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import dataclass

import torch
from torch import Tensor

from tools.conformance.records import Row
from tools.conformance.sample import Evaluation, Sample

GRADIENT_ULPS = (0, 8, 32)  # for each order, on top of twice the row's own
NUDGES = 4


@dataclass
class Judge:
    """Decides which elements of one order's tensors are wrong, doing no more work than it takes to clear them."""

    row: Row
    sample: Sample
    order: int
    epsilon: float  # of the coarsest floating-point dtype in the call

    @property
    def relative_only(self) -> bool:
        return self.order == 0 and self.row.elementwise and not self.row.cancels

    def in_f64(self, nudge: float = 0, seed: int = 0) -> list[Tensor] | None:
        generator = torch.Generator().manual_seed(seed)

        def change(x: Tensor, integers: bool) -> Tensor:
            if not x.is_floating_point() and (not integers or x.dtype == torch.bool):
                return x.clone()
            return x.double() * (1 + nudge * torch.randn(x.shape, generator=generator).double() if nudge else 1)

        # Integers too, unless they are indices: PyTorch would compute in f32, or square them in their own dtype.
        for integers in (True, False):
            with contextlib.suppress(RuntimeError, ValueError, IndexError, TypeError):
                evaluation = Evaluation(self.row.pytorch, self.sample, functools.partial(change, integers=integers))
                return [x.double() for x in evaluation.of_order(self.order)]
        return None

    @functools.cached_property
    def precise(self) -> list[Tensor] | None:
        return self.in_f64()

    @functools.cached_property
    def sensitivity(self) -> list[Tensor]:
        """How much each result moves for a relative change of every input: for a sum, the size of its terms."""
        centre = self.precise or []
        largest = [torch.zeros_like(x) for x in centre]
        for seed in range(NUDGES):
            near, far = self.in_f64(2**-32, seed) or [], self.in_f64(2**-26, seed) or []
            for i, (x, a, b) in enumerate(zip(centre, near, far)):
                if x.shape == a.shape == b.shape:
                    slope, far_slope = (a - x).abs() * 2**32, (b - x).abs() * 2**26
                    smooth = ((slope - far_slope).abs() < slope / 4) & slope.isfinite()  # a jump excuses nothing
                    largest[i] = largest[i].maximum(slope.where(smooth, 0))
        return largest

    def floor(self, expected: Tensor) -> float:
        """The size below which an error counts as absolute. Inputs and upstream gradients are of the order of 1."""
        if self.relative_only:
            return 0
        if self.row.elementwise:
            return 1
        largest = expected.nan_to_num(0, 0, 0).abs().max()
        return float(largest.clamp(min=8 / expected.numel()).clamp(max=1))

    def wrong(self, position: int, ours: Tensor, theirs: Tensor) -> Tensor:
        limits = torch.finfo(ours.dtype)
        ulps = GRADIENT_ULPS[self.order] + self.row.ulps * (2 if self.order else 1)
        relative = ulps * (limits.eps if self.relative_only else self.epsilon)
        absolute = limits.tiny if self.row.underflows else relative * limits.tiny
        signed = self.relative_only and self.row.signed_zeros
        found, expected = ours.double(), theirs.double()

        def off(target: Tensor, size: Tensor | float) -> Tensor:
            near = ((found - target).abs() <= relative * (target.abs() + size) + absolute) & target.isfinite()
            if signed:
                near &= (found != target) | (found.signbit() == target.signbit())
            return ~(near | (found.isnan() & target.isnan()) | (target.isinf() & (found == target)))

        floor = self.floor(expected)
        wrong = off(expected, floor)
        if not wrong.any() or ulps == 0 or not self.precise or self.precise[position].shape != ours.shape:
            return wrong
        precise = self.precise[position].to(ours.dtype).double()
        between = (found > expected.minimum(precise)) & (found < expected.maximum(precise))
        wrong &= off(precise, floor) & ~(between & expected.isfinite() & precise.isfinite())
        if wrong.any() and not self.relative_only:
            size = floor + self.sensitivity[position]
            wrong &= off(expected, size) & off(precise, size)
        return wrong
