"""Flags and their help, made from the fields of a msgspec struct."""

import ast
import functools
import inspect
import itertools
import pkgutil
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

if TYPE_CHECKING:
    from msgspec.structs import FieldInfo

_GIVEN = "othello.settings"


def with_settings(struct_name: str, **renamed: str) -> type[TyperCommand]:
    """A `cls` for `Typer.command` that adds a flag for each field of the struct `module:Name`.

    The field `batch_size` gives `--batch-size`, unless `renamed` has another flag for it, or the
    command has a parameter of that name. A field's docstring is its help. The struct is imported
    only when this command runs, so that `othello --help` loads nothing heavy.
    """

    class Command(TyperCommand):
        @functools.cached_property
        def added(self) -> list[Any]:
            own = {parameter.name for parameter in self.params}
            flags = _flags(pkgutil.resolve_name(struct_name), renamed)
            return [flag for flag in flags if flag.name not in own]

        def get_params(self, ctx: Any) -> list[Any]:
            own = len(self.params)
            usual = super().get_params(ctx)  # which ends with --help
            return [*usual[:own], *self.added, *usual[own:]]

        def invoke(self, ctx: Any) -> Any:
            values = {flag.name: ctx.params.pop(flag.name) for flag in self.added}
            ctx.meta[_GIVEN] = {
                name: value for name, value in values.items() if value not in (None, (), [])
            }
            return super().invoke(ctx)

    return Command


def given_settings(context: typer.Context) -> dict[str, Any]:
    """The settings that the user gave as flags, still to be checked. Defaults are left out."""
    return dict(context.meta[_GIVEN])


def _flags(struct: Any, renamed: dict[str, str]) -> list[Any]:
    """Typer makes options from a function's signature, so give it one with the struct's fields."""
    import msgspec

    docstrings = _field_docstrings(struct)
    parameters = [
        _parameter(field, renamed.get(field.name), docstrings[field.name])
        for field in msgspec.structs.fields(struct)
    ]

    def stand_in() -> None: ...

    stand_in.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(stand_in)
    return typer.main.get_command(app).params


def _parameter(field: "FieldInfo", flag: str | None, docstring: str) -> inspect.Parameter:
    from msgspec import inspect as types

    from othello_env._runtime.settings import bounds, field_kind

    flag = flag or "--" + field.name.replace("_", "-")
    kind, default = field_kind(field.type), field.default
    parsed_as: Any
    match kind:
        case types.BoolType():
            parsed_as, metavar = bool, None
            flag = f"{flag}/--no-{flag[2:]}"
            default = {True: "on", False: "off", None: None}[default]
        case types.IntType():
            parsed_as, metavar = int, "N"
        case types.FloatType():
            parsed_as, metavar = float, "X"
        case types.LiteralType(values=choices):
            parsed_as, metavar = type(choices[0]), "|".join(map(str, choices))
        case types.VarTupleType():
            parsed_as, metavar = list[str], "TEXT"
            docstring += " Repeatable."
            default = " ".join(default) or None
        case _:
            parsed_as, metavar = str, "TEXT"
    notes = [] if default is None else [f"default: {default}"]
    if bounds(kind):
        notes.append(bounds(kind))
    if notes:
        docstring += f"  [{'; '.join(notes)}]"
    option = typer.Option(flag, metavar=metavar, help=docstring, show_default=False)
    annotation = Annotated[parsed_as | None, option]
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _field_docstrings(struct: type) -> dict[str, str]:
    """The string under each field. Python does not keep these, so they come from the source."""
    from msgspec import Struct

    docstrings = {}
    for base in reversed(struct.__mro__[: struct.__mro__.index(Struct)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        assert isinstance(definition, ast.ClassDef)
        for statement, following in itertools.pairwise(definition.body):
            match statement, following:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    docstrings[name] = " ".join(text.split())
    return docstrings
