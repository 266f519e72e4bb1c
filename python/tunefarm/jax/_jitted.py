"""A user's function with its example arguments, as `jax.jit` sees them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import jax

from .._errors import BadInput

# Only the type tells a jitted function, as `jax.grad` and other wrappers copy the attributes of one.
JITTED = type(jax.jit(lambda: None))


@dataclass(frozen=True)
class Leaf:
    """One array among the arguments or the results."""

    name: str  # as JAX calls it, such as "layers[0]['w']" or "result[1]"
    path: str  # its key path in the tree of the arguments that are not static, or in that of the results
    type: Any  # a ShapeDtypeStruct

    @property
    def has_a_choice(self) -> bool:
        """A random key has dimensions that JAX hides, so its layout is left alone."""
        return self.type.ndim > 1 and not is_random_key(self.type)

    def is_part_of(self, name: str) -> bool:
        return self.name == name or self.name.startswith((name + "[", name + "."))

    def __str__(self) -> str:
        return f"{self.name}: {self.type.dtype}{list(self.type.shape)}"


def is_random_key(array: Any) -> bool:
    return bool(jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key))


def _leaves_of(tree: Any, names: Sequence[str] | None) -> list[Leaf]:
    pairs = [(jax.tree_util.keystr(path), leaf) for path, leaf in jax.tree.leaves_with_path(tree)]
    return [Leaf(names[index] if names else path, path, leaf) for index, (path, leaf) in enumerate(pairs)]


def _type_of(array: Any) -> Any:
    found = jax.typeof(array)
    return jax.ShapeDtypeStruct(found.shape, found.dtype, weak_type=found.weak_type)


def _options_of(jitted: Any) -> dict[str, Any]:
    """Returns the options of `jax.jit` that a tuned function must have too. JAX has no public way to read them."""
    info = jitted._jit_info
    placements = [*info.in_shardings_leaves, *info.out_shardings_leaves]
    if info.device or info.backend or any(isinstance(each, jax.sharding.Sharding) for each in placements):
        raise BadInput("the function is jitted with shardings, formats or a device; give it without them")
    options = {
        "static_argnums": tuple(info.static_argnums),
        "donate_argnums": tuple(info.donate_argnums),
        "keep_unused": info.keep_unused,
        "compiler_options": dict(info.compiler_options_kvs),
    }
    return {name: value for name, value in options.items() if value}


def _device_of(arrays: Iterable[Any]) -> Any:
    devices = {device for array in arrays if isinstance(array, jax.Array) for device in array.devices()}
    if len(devices) > 1:
        raise BadInput(f"the arguments lie on {len(devices)} devices, and layouts are tuned for one")
    return devices.pop() if devices else jax.numpy.zeros(()).device


class Jitted:
    """Lists a function's arguments and results, and jits it again with the options that it came with."""

    def __init__(self, function: Callable[..., Any], examples: Sequence[Any]) -> None:
        if not callable(function):
            raise BadInput(f"expected a function, and not a {type(function).__name__}")
        jitted: Any = function if isinstance(function, JITTED) else jax.jit(function)
        self.function: Callable[..., Any] = jitted.__wrapped__
        self.options = _options_of(jitted)
        self.examples, self.argument_tree = jax.tree.flatten(self.dynamic_among(examples))
        self.sharding = jax.sharding.SingleDeviceSharding(_device_of(self.examples))

        try:
            types = self.argument_tree.unflatten(map(_type_of, self.examples))
        except TypeError as error:
            raise BadInput(f"an argument is no array, and is not static: {error}") from error
        # These stand for the examples wherever the function is lowered, so that their own layouts do not count.
        self.stand_ins = self.with_dynamic(examples, types)
        traced = self.jit(self.function).trace(*self.stand_ins)
        if traced.jaxpr.effects:
            raise BadInput("the function has side effects, such as a print or a callback, which tuning would repeat")
        debug_info = traced.jaxpr.jaxpr.debug_info
        self.arguments = _leaves_of(types, debug_info.arg_names)
        self.results = _leaves_of(traced.out_info, debug_info.result_paths)
        self.result_tree = jax.tree.structure(traced.out_info)

    def jit(self, function: Callable[..., Any], **more: Any) -> Any:
        return jax.jit(function, **(self.options | more))

    def dynamic_among(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        """Returns the arguments that are not static."""
        return tuple(each for place, each in enumerate(arguments) if not self._is_static(place, len(arguments)))

    def with_dynamic(self, arguments: Sequence[Any], dynamic: Iterable[Any]) -> tuple[Any, ...]:
        """Returns the arguments, with others in place of those that are not static."""
        others = iter(dynamic)
        count = len(arguments)
        return tuple(each if self._is_static(place, count) else next(others) for place, each in enumerate(arguments))

    def _is_static(self, place: int, count: int) -> bool:
        return not {place, place - count}.isdisjoint(self.options.get("static_argnums", ()))
