"""Drives the shared library through ctypes, with NumPy's and PyTorch's arrays. Usage: check_dlpack.py LIBRARY"""

from __future__ import annotations

import ctypes as c
import sys
import weakref

import numpy as np
import torch

reel = c.CDLL(sys.argv[1])
Pointer, VERSIONED, UNVERSIONED = c.c_void_p, b"dltensor_versioned", b"dltensor"
USED = {VERSIONED: b"used_dltensor_versioned", UNVERSIONED: b"used_dltensor"}
reel.reel_status_new.restype = Pointer
reel.reel_status_message.restype = c.c_char_p
status = Pointer(reel.reel_status_new())
c.pythonapi.PyCapsule_GetPointer.restype = Pointer
c.pythonapi.PyCapsule_New.restype = c.py_object


def call(name: str, *arguments, result=Pointer):
    function = getattr(reel, "reel_" + name)
    function.restype = result
    value = function(*arguments, status)
    message = reel.reel_status_message(status).decode()
    reel.reel_status_clear(status)
    if message:
        raise RuntimeError(message)
    return result(value)


class Tensor:
    def __init__(self, handle: Pointer, kind: bytes = VERSIONED) -> None:
        self.handle, self.kind = handle, kind
        weakref.finalize(self, reel.reel_tensor_delete, handle)

    @classmethod
    def of(cls, array, kind: bytes = VERSIONED) -> Tensor:
        capsule = c.py_object(array.__dlpack__(max_version=(1, 0) if kind == VERSIONED else None))
        managed = Pointer(c.pythonapi.PyCapsule_GetPointer(capsule, kind))
        handle = call("tensor_from_dlpack" + ("" if kind == VERSIONED else "_unversioned"), managed)
        c.pythonapi.PyCapsule_SetName(capsule, USED[kind])
        return cls(handle, kind)

    def __dlpack__(self, *, copy: bool | None = None, **_):
        if self.kind == VERSIONED:
            return c.pythonapi.PyCapsule_New(call("tensor_to_dlpack", self.handle, bool(copy)), VERSIONED, None)
        return c.pythonapi.PyCapsule_New(call("tensor_to_dlpack_unversioned", self.handle), UNVERSIONED, None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


def layouts_of(x):
    return [x, x.T, x[1:, ::2], x[::-1, ::-2], x[2, 3, ...], x[:0], np.broadcast_to(x[0], (3, 6))]


def check_numpy() -> None:
    for dtype in ("bool", "uint8", "int32", "int64", "float16", "float32", "float64"):
        for x in layouts_of((np.arange(24) % 5).astype(dtype).reshape(4, 6)):
            back = np.from_dlpack(Tensor.of(x))
            np.testing.assert_array_equal(back, x, strict=True)
            assert np.shares_memory(back, x) == (dtype != "bool" and x.size > 0 and min(x.strides, default=0) >= 0)
            assert x.size == 0 or not back.flags.writeable
            copy = np.from_dlpack(Tensor.of(x), copy=True)
            np.testing.assert_array_equal(copy, x, strict=True)
            assert copy.flags.writeable
            assert not np.shares_memory(copy, x)


def check_lifetime() -> None:
    x = np.arange(3.0)
    watch, back = weakref.ref(x), np.from_dlpack(Tensor.of(x))
    for refused in (x.astype("complex64"), x.astype("int16")):
        with np.testing.assert_raises_regex(RuntimeError, "no dtype"):
            Tensor.of(refused)
    del x
    assert watch() is not None
    del back
    assert watch() is None


def check_torch() -> None:
    for dtype in (torch.bool, torch.int32, torch.bfloat16, torch.float32):
        for kind in (VERSIONED, UNVERSIONED):
            x = torch.arange(24).reshape(4, 6).to(dtype).T[1:]
            back = torch.from_dlpack(Tensor.of(x, kind))
            torch.testing.assert_close(back, x, rtol=0, atol=0)
            assert (back.data_ptr() == x.data_ptr()) == (kind == VERSIONED and dtype != torch.bool)


def check_graph() -> None:
    size, value = c.c_size_t, c.c_uint64
    torch.manual_seed(0)
    weight, builder = torch.randn(4, 3, 3, 3), call("builder_new")
    weights = Tensor.of(weight)
    x = call("add_placeholder", builder, b"x", 5, (c.c_int64 * 4)(2, 3, 8, 8), size(4), result=value)
    inputs = (value * 2)(x, call("add_constant", builder, weights.handle, result=value))
    y = call("add_op", builder, b"conv2d", inputs, size(2), b"stride=2, padding=1", result=value)
    y = call("add_op", builder, b"softmax", c.byref(y), size(1), b"axis=1", result=value)
    names = (c.c_char_p * 1)(b"y")
    graph = call("builder_to_graph", builder, None, None, size(0), c.byref(y), names, size(1))

    class Feed(c.Structure):
        _fields_ = (("name", c.c_char_p), ("tensor", Pointer))

    for images in (
        torch.randn(2, 3, 8, 8),
        torch.randn(2, 8, 8, 3).permute(0, 3, 1, 2),
        torch.randn(8).expand(2, 3, 8, 8),
    ):
        before, fed, result = images.clone(), Tensor.of(images), Pointer()
        call(
            "graph_run",
            graph,
            c.byref(Feed(b"x", fed.handle)),
            size(1),
            names,
            c.byref(result),
            size(1),
            result=c.c_int32,
        )
        expected = torch.conv2d(before, weight, stride=2, padding=1).softmax(1)
        torch.testing.assert_close(torch.from_dlpack(Tensor(result)), expected)
        assert torch.equal(images, before)


if __name__ == "__main__":
    for check in (check_numpy, check_lifetime, check_torch, check_graph):
        check()
