"""Finds the layout in which a cache of keys and values should lie for one step of attention."""

import jax
import jax.numpy as jnp

import tunefarm.jax


@jax.jit
def attend(query, cache):
    scores = jnp.einsum("bhd,bthd->bht", query, cache["keys"]) / 8
    return jnp.einsum("bht,bthd->bhd", jax.nn.softmax(scores), cache["values"])


seeds = jax.random.split(jax.random.key(0), 3)
query = jax.random.normal(seeds[0], (4, 8, 64))
cache = {name: jax.random.normal(seed, (4, 512, 8, 64)) for name, seed in zip(("keys", "values"), seeds[1:])}

# The query is new at each step, so it keeps its layout. The cache is moved once.
advice = tunefarm.jax.tune(attend, query, cache, keep=["query", "result"])
print(advice.report, advice.best.code, sep="\n\n")

query, cache = advice.best.place(query, cache)
print(advice.best.function(query, cache).shape)
