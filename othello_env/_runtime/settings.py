"""Settings as msgspec structs: a bound, a default and a docstring for each field."""

import math
import numbers
import os
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import inspect as types

from othello_env.errors import InputError, excerpt, require_choice


def checked_settings(struct: type[msgspec.Struct], values: Mapping[str, Any]) -> dict[str, Any]:
    """Some of a struct's fields as their types, or an error that names the first bad one.

    >>> class Fit(msgspec.Struct):
    ...     epochs: int = 1
    >>> checked_settings(Fit, {"epochs": "two"})
    Traceback (most recent call last):
    othello_env.errors.InputError: epochs must be a whole number, not 'two'
    """
    annotations = {field.name: field.type for field in msgspec.structs.fields(struct)}
    checked = {}
    for name, value in values.items():
        annotation = annotations[require_choice("setting", name, annotations)]
        kind = field_kind(annotation)
        if isinstance(kind, types.VarTupleType) and isinstance(value, str | os.PathLike):
            value = [value]
        try:
            checked[name] = msgspec.convert(_as_builtin(value), annotation)
        except (ValueError, OverflowError, RecursionError):
            if isinstance(kind, types.LiteralType) and isinstance(kind.values[0], str):
                require_choice(name, value, [str(choice) for choice in kind.values])
            raise InputError(f"{name} must be {_expected(kind)}, not {excerpt(value)}") from None
    return checked


def field_kind(annotation: Any) -> types.Type:
    """msgspec's description of a field's type, without the None that it may also allow."""
    kind = types.type_info(annotation)
    if isinstance(kind, types.UnionType):
        return next(each for each in kind.types if not isinstance(each, types.NoneType))
    return kind


def bounds(kind: types.Type) -> str:
    """A number's `ge` and `le` in words, such as `from 1 to 64`; empty if it has none."""
    if not isinstance(kind, types.IntType | types.FloatType) or kind.ge is None:
        return ""
    return f"at least {kind.ge:,}" if kind.le is None else f"from {kind.ge:,} to {kind.le:,}"


def _expected(kind: types.Type) -> str:
    match kind:
        case types.IntType() | types.FloatType():
            number = "a whole number" if isinstance(kind, types.IntType) else "a number"
            return f"{number} {bounds(kind).replace('at least', 'of at least')}".strip()
        case types.LiteralType(values=[*others, last]):
            return f"{', '.join(map(str, others))} or {last}"
        case types.BoolType():
            return "true or false"
        case types.VarTupleType():
            return "a list of texts"
    return "text"


def _as_builtin(value: object) -> object:
    """Paths and NumPy's numbers as the types that msgspec takes. No setting is infinite."""
    match value:
        case list() | tuple():
            return [_as_builtin(item) for item in value]
        case os.PathLike():
            return os.fspath(value)
        case bool():
            return value
        case numbers.Integral():
            return int(value)
        case numbers.Real():
            if not math.isfinite(value):
                raise ValueError(value)
            return float(value)
    return value
