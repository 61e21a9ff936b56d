"""Turning the function or method that a suite names into one that takes `(input)` or `(input, ctx)`."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from acerto.agents.context import Context
from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.model.values import Json, Record, copied
from acerto.suite.functions import load_function, load_object


class _WithArguments(partial[Any]):
    """Each call gets its own copy, so that a list which one trial fills is empty for the next."""

    def __call__(self, /, *given: Any) -> Any:
        return self.func(*given, **copied(self.keywords))


def class_of(reference: str, folder: Path) -> type | None:
    """The class in `module:Class.method`, where that is a method of its instances."""
    owner, dot, name = reference.rpartition(".")
    cls = load_object(owner, folder) if dot and ":" not in name else None
    return cls if inspect.isclass(cls) and inspect.isfunction(inspect.getattr_static(cls, name, None)) else None


def agent_function(reference: str, folder: Path, args: Record) -> Callable[..., Any]:
    """For `module:Class.method`, each conversation gets an instance of its own, which may keep its history."""
    function, cls = load_function(reference, folder), class_of(reference, folder)
    if cls is None:
        if args:
            require_arguments(function, reference, args, after_input=True)
        return _WithArguments(function, **args) if args else function
    require_arguments(cls, cls.__name__, args)
    wants_context = takes_context(partial(function, None), reference)

    def call_method(input: Json, ctx: Context) -> Any:
        memory = ctx._conversation.memory
        if "instance" not in memory:
            memory["instance"] = cls(**copied(args))
        return function(memory["instance"], *((input, ctx) if wants_context else (input,)))

    return call_method


def require_arguments(function: Callable[..., Any], name: str, args: Record, after_input: bool = False) -> None:
    """Raises UsageError unless it can be called with `args`."""
    signature = inspect.signature(function)
    try:
        signature.bind_partial(None, **args) if after_input else signature.bind(**args)
    except TypeError as error:
        raise UsageError(
            say(
                "`{name}` takes ({parameters}), and can't be called: {cause}. Give the agent `args`, a mapping of "
                "names to values, or give `adopt` that as JSON in `--args`. Write a key as ${{NAME}}.",
                name=name,
                parameters=", ".join(signature.parameters),
                cause=str(error),
            )
        ) from None


def takes_context(function: Callable[..., Any], reference: str) -> bool:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return False
    parameters = [each for each in signature.parameters.values() if each.kind is not each.KEYWORD_ONLY]
    # `def agent(text, model="small")` has a second argument that is not meant for us.
    unasked = len(parameters) > 1 and parameters[1].default is not inspect.Parameter.empty
    wants_two = len(parameters) > 1 and (not unasked or parameters[1].name in ("ctx", "context"))
    for count in (2, 1) if wants_two else (1,):
        try:
            signature.bind(*[None] * count)
        except TypeError:
            continue
        return count == 2
    raise UsageError(say("`{name}` must take `(input)` or `(input, ctx)`.", name=reference))
