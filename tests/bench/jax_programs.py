"""Small JAX programs whose HLO the layout tuner is tried on."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Program = tuple[Callable[..., Any], list[Any]]


def shaped(*dimensions: int, dtype: Any = jnp.float32) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(dimensions, dtype)


def mlp() -> Program:
    def forward(x, layers):
        for weights, bias in layers:
            x = jax.nn.relu(x @ weights + bias)
        return jax.nn.softmax(x)

    widths = [784, 512, 256, 10]
    return forward, [shaped(256, widths[0]), [(shaped(a, b), shaped(b)) for a, b in zip(widths, widths[1:])]]


def convnet() -> Program:
    def forward(x, filters, weights):
        for kernel in filters:
            x = jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=("NCHW", "OIHW", "NCHW"))
            x = jax.lax.reduce_window(jnp.maximum(x, 0), -jnp.inf, jax.lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
        return x.reshape(x.shape[0], -1) @ weights

    return forward, [shaped(32, 3, 32, 32), [shaped(64, 3, 3, 3), shaped(128, 64, 3, 3)], shaped(8192, 10)]


def transformer(blocks: int = 1) -> Program:
    batch, length, width, heads = 8, 128, 256, 4

    def normed(x):
        wide = x.astype(jnp.float32)
        centred = wide - wide.mean(-1, keepdims=True)
        return (centred * jax.lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5)).astype(x.dtype)

    def forward(x, layers):
        for attend, mix, widen, narrow in layers:
            parts = jnp.split(normed(x) @ attend, 3, -1)
            q, k, v = (part.reshape(batch, length, heads, -1).transpose(0, 2, 1, 3) for part in parts)
            scores = jax.nn.softmax(q @ k.swapaxes(-1, -2) / 8)
            x = x + (scores @ v).transpose(0, 2, 1, 3).reshape(x.shape) @ mix
            x = x + jax.nn.gelu(normed(x) @ widen) @ narrow
        return x

    sides = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)]
    layer = [shaped(*side, dtype=jnp.bfloat16) for side in sides]
    return forward, [shaped(batch, length, width, dtype=jnp.bfloat16), [layer] * blocks]


def embedding() -> Program:
    def loss(table, tokens, weights):
        return (table[tokens].mean(1) @ weights).sum()

    arguments = [shaped(30000, 48), shaped(512, 20, dtype=jnp.int32), shaped(48, 4)]
    return jax.value_and_grad(loss), arguments


def recurrent() -> Program:
    def forward(state, inputs, weights):
        def step(h, x):
            h = jax.lax.cond(x[0, 0] > 0, jnp.tanh, jnp.sin, h @ weights + x)
            return h, h.argmax(-1)

        last, picks = jax.lax.scan(step, state, inputs)
        return jnp.sort(last), picks, jax.lax.top_k(last, 3), jnp.pad(last, 1)

    return forward, [shaped(200, 20), shaped(16, 200, 20), shaped(20, 20)]


def cached_attention() -> Program:
    def attend(query, keys, values):
        scores = jnp.einsum("bhd,bthd->bht", query, keys) / 8
        return jnp.einsum("bht,bthd->bhd", jax.nn.softmax(scores), values)

    return attend, [shaped(4, 8, 64), shaped(4, 512, 8, 64), shaped(4, 512, 8, 64)]


def column_lookup() -> Program:
    def look_up(table, picks, weights):
        return jnp.tanh(table[:, picks].T @ weights)

    return look_up, [shaped(256, 8192), shaped(4096, dtype=jnp.int32), shaped(256, 8)]


def image_filter() -> Program:
    def blur(images, kernel):
        return jax.nn.relu(jax.lax.conv(images, kernel, (1, 1), "SAME"))

    return blur, [shaped(8, 32, 64, 64), shaped(32, 32, 1, 1)]


def filled(shapes: Any) -> Any:
    """Returns arrays of these shapes. Integers are below 8,192, which no table here is shorter than."""
    generator = np.random.default_rng(0)

    def fill(like):
        if jnp.issubdtype(like.dtype, jnp.integer):
            return jnp.asarray(generator.integers(8192, size=like.shape), like.dtype)
        return jnp.asarray(generator.normal(size=like.shape) / like.shape[-1] ** 0.5, like.dtype)

    return jax.tree.map(fill, shapes)


def dumps(program: Program) -> dict[str, str]:
    """As traced, and as compiled for the processor."""
    function, arguments = program
    lowered = jax.jit(function).lower(*arguments)
    return {"traced": lowered.as_text("hlo"), "compiled": lowered.compile().as_text()}


PROGRAMS = [mlp, convnet, transformer, embedding, recurrent]
WITH_AWKWARD_ARGUMENTS = [cached_attention, column_lookup, image_filter]
