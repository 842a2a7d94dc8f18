"""Shows the reference as a user meets it: defaults by value, and no private name."""

import ast
import inspect
import re

import griffe


class UsersView(griffe.Extension):
    def on_attribute_instance(self, *, attr, **_):
        """A field's trailing comment is its description."""
        if attr.docstring is None and attr.parent.is_class:
            line = attr.lines[-1]
            if comment := re.search(r"  # (?!noqa|type:)(.*)", line):
                attr.docstring = griffe.Docstring(comment[1], parent=attr)

    def on_attribute(self, *, attr, **_):
        if attr.parent.is_class:
            attr.value = None

    def on_function(self, *, func, **_):
        if func.docstring:  # Markdown would take an example for a quotation.
            func.docstring.value = fenced(func.docstring.value)
        named = [each for each in func.parameters if not is_literal(each.default)]
        if named and not re.search(r"\._(?!_init__)", func.path):
            actual = inspect.signature(griffe.dynamic_import(func.path)).parameters
            for each in named:
                value = repr(actual[each.name].default)
                each.default = value if is_literal(value) else "..."
        for each in func.parameters:
            each.annotation = None

    def on_class(self, *, cls, **_):
        if cls.docstring:
            cls.docstring.value = fenced(cls.docstring.value)


def fenced(text):
    return re.sub(r"(?m)^>>> .*(?:\n.+)*", lambda found: f"```pycon\n{found[0]}\n```", text)


def is_literal(default):
    try:
        ast.literal_eval(str(default))
    except (ValueError, SyntaxError):
        return False
    return True
