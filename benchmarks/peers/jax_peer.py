"""JAX at its best on each workload: the whole step, Adam included, as one XLA program with donated buffers."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from timing import POOL, Workload, arguments, report

Parameters = dict[str, Any]

rng = np.random.default_rng(0)


def weight(*shape: int) -> Array:
    return jnp.asarray(rng.uniform(-1, 1, shape) / np.sqrt(np.prod(shape[:-1])), jnp.float32)


def affine(inputs: int, outputs: int) -> tuple[Array, Array]:
    return weight(inputs, outputs), jnp.zeros(outputs)


def scale(width: int) -> tuple[Array, Array]:
    return jnp.ones(width), jnp.zeros(width)


def stack(sizes: list[int]) -> list[tuple[Array, Array]]:
    return [affine(*pair) for pair in pairwise(sizes)]


def dense(layers: list[tuple[Array, Array]], x: Array, act: Callable[[Array], Array] = jax.nn.relu) -> Array:
    for w, b in layers[:-1]:
        x = act(x @ w + b)
    return x @ layers[-1][0] + layers[-1][1]


def conv(x: Array, w: Array, stride: int = 1, padding: str = "SAME") -> Array:
    return lax.conv_general_dilated(x, w, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC"))


def norm(p: tuple[Array, Array], x: Array, axes: tuple[int, ...]) -> Array:
    return (x - x.mean(axes, keepdims=True)) * lax.rsqrt(x.var(axes, keepdims=True) + 1e-5) * p[0] + p[1]


def lenet(p: Parameters, x: Array) -> Array:
    for (w, b), padding in zip(p["conv"], ("SAME", "VALID"), strict=True):
        x = jax.nn.relu(conv(x, w, padding=padding) + b)
        n, h, _, c = x.shape
        x = x.reshape(n, h // 2, 2, h // 2, 2, c).max((2, 4))
    return dense(p["head"], x.reshape(len(x), -1))


def resnet(p: Parameters, x: Array) -> Array:
    batch_norm = partial(norm, axes=(0, 1, 2))
    x = jax.nn.relu(batch_norm(p["norm"], conv(x, p["stem"])))
    for first, first_norm, second, second_norm, skip in p["blocks"]:
        y = jax.nn.relu(batch_norm(first_norm, conv(x, first, 1 if skip is None else 2)))
        x = jax.nn.relu(batch_norm(second_norm, conv(y, second)) + (x if skip is None else conv(x, skip, 2)))
    return dense(p["head"], x.mean((1, 2)))


def lstm(p: Parameters, x: Array) -> Array:
    def cell(state: tuple[Array, Array], gates: Array) -> tuple[tuple[Array, Array], Array]:
        i, f, g, o = jnp.split(gates + state[0] @ p["recur"], 4, -1)
        c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    zero = jnp.zeros((len(x), len(p["recur"])))
    _, outputs = lax.scan(cell, (zero, zero), dense(p["input"], p["embed"][x.T]))
    return dense(p["head"], outputs.reshape(x.size, -1))


def gpt(p: Parameters, x: Array, heads: int) -> Array:
    n, t = x.shape
    layer_norm = partial(norm, axes=(-1,))
    x = (p["embed"][x] + p["position"]).reshape(n * t, -1)
    for first_norm, qkv, out, second_norm, mlp in p["blocks"]:
        q, k, v = dense(qkv, layer_norm(first_norm, x)).reshape(n, t, 3, heads, -1).transpose(2, 0, 3, 1, 4)
        scores = jnp.where(jnp.tri(t, dtype=bool), q @ k.mT * q.shape[-1] ** -0.5, -jnp.inf)
        x = x + dense(out, (jax.nn.softmax(scores) @ v).transpose(0, 2, 1, 3).reshape(n * t, -1))
        x = x + dense(mlp, layer_norm(second_norm, x), jax.nn.gelu)
    return dense(p["head"], layer_norm(p["norm"], x))


def build(w: Workload) -> tuple[object, Callable[..., Array], Callable[[], tuple[Array, Array]]]:
    n = w["batch"]
    p: Parameters

    def normal(*shape: int) -> Array:
        return jnp.asarray(rng.standard_normal(shape), jnp.float32)

    def labels(classes: int, *shape: int) -> Array:
        return jnp.asarray(rng.integers(classes, size=shape), jnp.int32)

    def text() -> tuple[Array, Array]:
        return labels(w["vocab"], n, w["steps"]), labels(w["vocab"], n * w["steps"])

    match w["kind"]:
        case "mlp":
            s = w["sizes"]
            return (
                stack(s),
                partial(dense, act=getattr(jax.nn, w["act"])),
                lambda: (normal(n, s[0]), normal(n, s[-1]) if w["loss"] == "mse" else labels(s[-1], n)),
            )
        case "lenet":
            a, b = w["channels"]
            p = {
                "conv": [(weight(5, 5, 1, a), jnp.zeros(a)), (weight(5, 5, a, b), jnp.zeros(b))],
                "head": stack([25 * b, *w["hidden"], 10]),
            }
            return p, lenet, lambda: (normal(n, 28, 28, 1), labels(10, n))
        case "resnet":
            c = w["widths"]
            p = {
                "stem": weight(3, 3, 3, c[0]),
                "norm": scale(c[0]),
                "head": stack([c[-1], 10]),
                "blocks": [
                    (weight(3, 3, i, o), scale(o), weight(3, 3, o, o), scale(o), None if i == o else weight(1, 1, i, o))
                    for i, o in pairwise([c[0], *c])
                ],
            }
            return p, resnet, lambda: (normal(n, 32, 32, 3), labels(10, n))
        case "lstm":
            h = w["hidden"]
            return (
                {
                    "embed": normal(w["vocab"], w["embed"]),
                    "input": stack([w["embed"], 4 * h]),
                    "recur": weight(h, 4 * h),
                    "head": stack([h, w["vocab"]]),
                },
                lstm,
                text,
            )
    d = w["width"]
    p = {
        "embed": normal(w["vocab"], d),
        "position": 0.02 * normal(w["steps"], d),
        "norm": scale(d),
        "head": stack([d, w["vocab"]]),
        "blocks": [
            (scale(d), stack([d, 3 * d]), stack([d, d]), scale(d), stack([d, 4 * d, d])) for _ in range(w["layers"])
        ],
    }
    return p, partial(gpt, heads=w["heads"]), text


def measure(name: str, w: Workload, seconds: float) -> None:
    adam = optax.adam(1e-3)
    params, model, draw = build(w)
    batches = [draw() for _ in range(POOL)]
    criterion = optax.squared_error if w.get("loss") == "mse" else optax.softmax_cross_entropy_with_integer_labels
    flat, tree = jax.tree.flatten((params, adam.init(params)))

    @partial(jax.jit, donate_argnums=0)
    def update(flat: list[Array], x: Array, y: Array) -> tuple[list[Array], Array]:
        params, moments = tree.unflatten(flat)
        loss, grads = jax.value_and_grad(lambda p: criterion(model(p, x), y).mean())(params)
        change, moments = adam.update(grads, moments)
        return jax.tree.leaves((optax.apply_updates(params, change), moments)), loss

    def step(i: int) -> Array:
        flat[:], loss = update(flat, *batches[i])
        return loss

    report("jax-jit", name, step, float, seconds)


def main() -> None:
    args, workloads = arguments(["jit"])
    jax.config.update("jax_platforms", args.device)
    if args.device == "cuda":
        jax.config.update("jax_default_matmul_precision", "highest" if args.precision == "f32" else "tensorfloat32")
    for name, w in workloads.items():
        measure(name, w, args.seconds)


if __name__ == "__main__":
    main()
