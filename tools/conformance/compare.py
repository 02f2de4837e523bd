"""Judges one sample: refusals, dtypes, shapes, values, and first and second gradients."""

from __future__ import annotations

import re
from collections import Counter

import torch
from torch import Tensor

from tools.conformance.records import Row
from tools.conformance.sample import Evaluation, Sample
from tools.conformance.tolerance import Judge

REFUSALS = (RuntimeError, ValueError, IndexError, TypeError, OverflowError, ZeroDivisionError, AssertionError)
MISSING_IN_PYTORCH = re.compile(r"not implemented for '|derivative for .* is not implemented")
NAMES_A_DTYPE = re.compile(r"\b(boolean|u8|i32|i64|f32|f64)\b")
ROLES = (("output", 0), ("first", 1), ("recorded", 1), ("second", 2))
TITLES = {"output": "result", "first": "gradient", "recorded": "recorded gradient", "second": "second gradient"}


class Mismatch(Exception):
    pass


class Comparison:
    def __init__(self, row: Row, sample: Sample, counts: Counter[str]) -> None:
        self.row, self.sample, self.counts = row, sample, counts

    def run(self) -> None:
        """Raises a Mismatch, or counts what was compared."""
        row, sample = self.row, self.sample
        if sample.fault:
            raise Mismatch(f"reel failed: {sample.fault}")
        if sample.refusal and row.op not in re.findall(r"\w+", sample.refusal.partition(": ")[0]):
            raise Mismatch(f"reel's error does not name {row.op}: {sample.refusal}")
        try:
            theirs = Evaluation(row.pytorch, sample)
        except REFUSALS as error:
            if not (sample.refusal or MISSING_IN_PYTORCH.search(str(error)) or self.excused(0).any()):
                raise Mismatch(f"reel accepts what PyTorch refuses: {error}") from None
            self.counts["refused"] += 1
            return
        if self.excused(0).all() or (self.excused(0).any() and not self.same_types(theirs)):
            self.counts["excused"] += 1
            return
        if sample.refusal:
            tensors = [*theirs.outputs, *(stored.values for stored in sample.inputs)]
            if NAMES_A_DTYPE.search(sample.refusal) and any(x.numel() == 0 for x in tensors):
                return  # PyTorch often leaves with an empty tensor before it looks at the dtype
            raise Mismatch(f"reel refuses what PyTorch accepts: {sample.refusal}")
        for role, order in ROLES:
            if order == 0 or (sample.role(role) and not self.excused(order).all()):
                self.compare(role, order, theirs)
            if order == 0 and not row.random and not self.excused(1).all():
                self.compare_tracking(theirs)

    def excused(self, order: int) -> Tensor:
        """Where a deliberate difference applies: a mask for an elementwise row, else one bool."""
        mask = torch.tensor(False)
        for lowest, condition in self.row.differences:
            if lowest <= order:
                found = torch.as_tensor(self.sample.evaluate(condition))
                mask = mask | (found if self.row.elementwise and found.numel() else found.any())
        return mask

    def same_types(self, theirs: Evaluation) -> bool:
        return [(x.dtype, x.shape) for x in self.sample.role("output")] == [(x.dtype, x.shape) for x in theirs.outputs]

    def compare_tracking(self, theirs: Evaluation) -> None:
        ours = [stored.tracked for stored in self.sample.answer if stored.role == "output"]
        self.counts["differentiable"] += any(ours)
        for position, (tracked, output) in enumerate(zip(ours, theirs.outputs)):
            if tracked == output.requires_grad:
                continue
            try:
                theirs.gradients([output], [torch.ones_like(output)], theirs.tracked, False)
            except RuntimeError:
                continue
            raise Mismatch(f"result {position} is tracked only in {'reel' if tracked else 'PyTorch'}")

    def compare(self, role: str, order: int, theirs: Evaluation) -> None:
        try:
            ours, expected = self.sample.role(role), theirs.of_order(order)
        except RuntimeError as error:
            if MISSING_IN_PYTORCH.search(str(error)) or "a bool tensor is not supported" in str(error):
                self.counts["differentiable"] -= role == "first"
                return
            raise Mismatch(f"PyTorch has no {TITLES[role]}: {error}") from None
        if len(ours) != len(expected):
            raise Mismatch(f"{len(ours)} {TITLES[role]}s, but PyTorch has {len(expected)}")
        floats = [x for x in (*self.sample.role("output"), *ours) if x.is_floating_point()]
        judge = Judge(self.row, self.sample, order, max((torch.finfo(x.dtype).eps for x in floats), default=0))
        names = [stored.name for stored in self.sample.inputs if stored.tracked]
        for position, (found, wanted) in enumerate(zip(ours, expected)):
            source = names[position] if position < len(names) else "the upstream"
            title = f"{TITLES[role]} in {source}" if order else f"result {position}"
            if (found.dtype, found.shape) != (wanted.dtype, wanted.shape):
                raise Mismatch(f"{title} is {found.dtype} {list(found.shape)}, not {wanted.dtype} {list(wanted.shape)}")
            if self.row.random or found.numel() == 0:
                continue
            if found.is_floating_point():
                wrong = judge.wrong(position, found, wanted)
            else:  # a boolean is read as a byte, so that one that is neither 0 nor 1 shows
                wrong = (found.view(torch.uint8) if found.dtype == torch.bool else found) != wanted
            if order == 2:
                wrong &= wanted.isfinite()
            if wrong.any() and (wrong := wrong & ~self.excused_in(order, found)).any():
                raise Mismatch(f"{title}: {self.describe_worst(found, wanted, wrong)}")
        self.counts[role] += any(x.numel() for x in ours)

    def excused_in(self, order: int, x: Tensor) -> Tensor:
        mask = self.excused(order)
        return mask.expand(torch.broadcast_shapes(mask.shape, x.shape)).sum_to_size(x.shape) > 0

    def describe_worst(self, found: Tensor, wanted: Tensor, wrong: Tensor) -> str:
        error = ((found.double() - wanted.double()).abs() / wanted.double().abs()).nan_to_num(1e300, 1e300)
        at = torch.unravel_index(error.where(wrong, -1).argmax(), found.shape)
        text = f"{int(wrong.sum())} of {wrong.numel()} wrong; at {[int(i) for i in at]} "
        text += f"reel has {found[at].item()!r} and PyTorch {wanted[at].item()!r}"
        if found.is_floating_point() and error[at] < 1e-3:
            text += f" ({float(error[at]) / torch.finfo(found.dtype).eps:.1f} ulps)"
        given = [(stored.name, stored.values) for stored in self.sample.inputs]
        for name, x in [*given, *(("upstream", x) for x in self.sample.role("upstream"))]:
            if x.shape == found.shape or (self.row.elementwise and broadcasts_to(x, found)):
                text += f", {name} = {x.expand(found.shape)[at].item()!r}"
        return text


def broadcasts_to(x: Tensor, other: Tensor) -> bool:
    return bool(x.ndim <= other.ndim and all(a in (1, b) for a, b in zip(x.shape[::-1], other.shape[::-1])))
