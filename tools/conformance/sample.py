"""One call's arguments with reel's answer, and PyTorch's answer to the same call."""

from __future__ import annotations

import ast
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import IO, Any

import torch
from torch import Tensor

from tools.conformance.records import read_header


def tensors(*operands: Any) -> list[Tensor]:
    """For expressions: makes tensors of numbers, for the functions that take none, with no effect on promotion."""
    like = next(operand for operand in operands if isinstance(operand, Tensor))
    return [x if isinstance(x, Tensor) else torch.tensor(x, dtype=torch.result_type(like, x)) for x in operands]


def dtype_of(operand: Any) -> Any:
    """For expressions: a tensor's dtype, or a number's type."""
    return operand.dtype if isinstance(operand, Tensor) else type(operand)


def is_bool(operand: Any) -> bool:
    return dtype_of(operand) in (bool, torch.bool)


def wraps(*operands: Any) -> bool:
    """For conditions: whether a number or a scalar tensor lies beyond the integer dtype of the result."""
    dtype = torch.result_type(*operands)
    if dtype.is_floating_point or dtype == torch.bool:
        return False
    scalars = [int(x) for x in operands if not isinstance(x, Tensor) or x.ndim == 0]
    return any(not torch.iinfo(dtype).min <= x <= torch.iinfo(dtype).max for x in scalars)


NAMES = {"torch": torch, "F": torch.nn.functional, "math": math, "inf": math.inf, "nan": math.nan}
NAMES |= {helper.__name__: helper for helper in (tensors, dtype_of, is_bool, wraps)}


@functools.cache
def compiled(source: str) -> tuple[CodeType, CodeType]:
    """Any statements, and the expression that ends them."""
    *statements, last = ast.parse(source.strip()).body
    if not isinstance(last, ast.Expr):
        raise SyntaxError(f"does not end in an expression: {source}")
    return compile(ast.Module(statements, []), source, "exec"), compile(ast.Expression(last.value), source, "eval")


@dataclass
class Stored:
    role: str
    name: str
    values: Tensor
    strides: list[int]
    tracked: bool


def read_tensors(stream: IO[bytes], header: dict[str, Any]) -> Iterator[Stored]:
    for entry in header["tensors"]:
        dtype, shape = getattr(torch, entry["dtype"]), entry["shape"]
        data = bytearray(stream.read(math.prod(shape) * dtype.itemsize))
        values = torch.frombuffer(data, dtype=dtype).view(shape) if data else torch.empty(shape, dtype=dtype)
        yield Stored(entry["role"], entry["name"], values, entry["strides"], entry["tracked"])


@dataclass
class Sample:
    index: int
    keywords: str
    inputs: list[Stored]
    answer: list[Stored] = field(default_factory=list)
    refusal: str | None = None
    fault: str | None = "the program stopped"

    def role(self, role: str) -> list[Tensor]:
        return [stored.values for stored in self.answer if stored.role == role]

    def evaluate(self, source: str, inputs: Sequence[Tensor] | None = None) -> Any:
        scope = dict(NAMES)
        scope |= eval(f"dict({self.keywords})", scope)
        for position, stored in enumerate(self.inputs):
            values = stored.values if inputs is None else inputs[position]
            scope[stored.name] = [*scope.get(stored.name, []), values] if stored.role == "listed" else values
        statements, expression = compiled(source)
        exec(statements, scope)
        return eval(expression, scope)

    def describe(self) -> str:
        lines = [self.keywords] if self.keywords else []
        for stored in self.inputs:
            x = stored.values
            shown = " ".join(f"{value:.7g}" for value in x.flatten()[:12].tolist()) + (" ..." if x.numel() > 12 else "")
            tracked = ", tracked" if stored.tracked else ""
            lines.append(f"{stored.name}: {x.dtype} {list(x.shape)}, strides {stored.strides}{tracked}: {shown}")
        return "\n".join(lines)


def read_samples(stream: IO[bytes]) -> Iterator[Sample]:
    while call := read_header(stream):
        sample = Sample(call["index"], call["keywords"], list(read_tensors(stream, call)))
        if answer := read_header(stream):
            sample.answer = list(read_tensors(stream, answer))
            sample.refusal, sample.fault = answer.get("refusal"), answer.get("fault")
        yield sample


class Evaluation:
    """PyTorch's results and gradients, with `change` applied to every tensor given."""

    def __init__(self, source: str, sample: Sample, change: Callable[[Tensor], Tensor] = torch.clone) -> None:
        self.sample, self.change = sample, change
        inputs = [self.given(stored.values, stored.tracked) for stored in sample.inputs]
        self.tracked = [x for x in inputs if x.requires_grad]
        result = sample.evaluate(source, inputs)
        self.outputs = [torch.as_tensor(x) for x in (result if isinstance(result, (tuple, list)) else [result])]

    def given(self, x: Tensor, tracked: bool = False) -> Tensor:
        return self.change(x).detach().requires_grad_(tracked)

    def gradients(self, outputs: list[Tensor], weights: list[Tensor], inputs: list[Tensor], record: bool) -> Any:
        pairs = [(output, weight.to(output.dtype)) for output, weight in zip(outputs, weights) if output.requires_grad]
        if not pairs:
            return [torch.zeros_like(x) for x in inputs]
        roots, upstream = zip(*pairs)
        return torch.autograd.grad(roots, inputs, upstream, True, record, materialize_grads=True)

    def of_order(self, order: int) -> list[Tensor]:
        if order == 0:
            return [output.detach() for output in self.outputs]
        ours = [stored for stored in self.sample.answer if stored.role == "output"]
        outputs = [output for output, stored in zip(self.outputs, ours) if stored.tracked]
        upstream = [self.given(x, order == 2) for x in self.sample.role("upstream")]
        first = self.gradients(outputs, upstream, self.tracked, order == 2)
        if order == 1:
            return list(first)
        probes = [self.given(x) for x in self.sample.role("probe")]
        return list(self.gradients(first, probes, self.tracked + upstream, False))
