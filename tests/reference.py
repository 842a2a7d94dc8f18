"""Writes docs/reference.md from the source: `python -m tests.reference`."""

import ast
import re

from tests.support import ROOT

PAGE = ROOT / "docs" / "reference.md"
PACKAGES = ("othello_env", "solvers", "agents")
PRIVATE = {
    "Agent.__init__",
    "Agent.choose",
    "Agent.prepare",
    "Agent.wants_history",
    "OthelloFeatures.forward",
}
HEADING = """# Reference

Every public name, by package. Anything else is private and may change. `python -m tests.reference`
writes this page from the source, and a test keeps it true.
"""


def exports(package):
    """Each public name, with its definition and the lines of its file."""
    for statement in ast.parse((ROOT / package / "__init__.pyi").read_text("utf-8")).body:
        name = statement.names[0].name
        source = (ROOT / package / f"{statement.module.replace('.', '/')}.py").read_text("utf-8")
        for node in ast.parse(source).body:
            if name in (getattr(node, "name", None), ast.unparse(node).partition(" = ")[0]):
                yield name, node, source.splitlines()


def signature(name, function, returns=True):
    arguments = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(function.args)).replace("'", '"')
    arguments = re.sub(r"(: [^=]+?)=", r"\1 = ", arguments)
    result = f" -> {ast.unparse(function.returns)}".replace("'", "") if returns else ""
    return f"{name}({arguments}){result}"


def prose(node):
    """A docstring, with its `Args:` or `Info:` lines as a list."""
    text = (ast.get_docstring(node) or "").replace("Args:\n", "")
    return re.sub(
        r"^ {0,4}(\w+): ", r"- `\1`: ", re.sub(r"\n {4,}(?!\w+: )(?=\S)", " ", text), flags=re.M
    )


def row(member, meaning):
    cells = (f"`{member}`", " ".join(meaning.split()))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def members(node, lines):
    for item in node.body:
        if isinstance(item, ast.AnnAssign) and not item.target.id.startswith("_"):
            above, own = lines[item.lineno - 2].strip(), lines[item.end_lineno - 1]
            remark = own.partition("  # ")[2] or (above[2:] if above.startswith("# ") else "")
            yield row(re.sub(r" = field\(.*", " = ...", ast.unparse(item)), remark)
        elif isinstance(item, ast.FunctionDef) and not item.name.startswith("_"):
            marks = [ast.unparse(each) for each in item.decorator_list]
            if f"{node.name}.{item.name}" in PRIVATE or any("setter" in each for each in marks):
                continue
            if "property" in marks:
                yield row(f"{item.name}: {ast.unparse(item.returns)}", prose(item))
            else:
                owner = f"{node.name}." * ("classmethod" in marks)
                yield row(signature(owner + item.name, item), prose(item))


def entry(name, node, lines):
    parts = [f"### {name}"]
    if isinstance(node, ast.Assign):
        return [*parts, f"`{ast.unparse(node)}`"]
    if isinstance(node, ast.FunctionDef):
        return [*parts, f"`{signature(name, node)}`", prose(node)]
    for item in node.body:
        if getattr(item, "name", "") == "__init__" and f"{name}.__init__" not in PRIVATE:
            parts.append(f"`{signature(name, item, returns=False)}`")
    if name.endswith(("Error", "Interrupted")):
        parts.append(f"Derives from `{ast.unparse(node.bases[0])}`.")
    parts.append(prose(node))
    if rows := list(members(node, lines)):
        parts.append("\n".join(["| Member | Meaning |", "|---|---|", *rows]))
    return parts


def page():
    parts = [HEADING.strip()]
    for package in PACKAGES:
        found = sorted(exports(package), key=lambda each: each[0].lower())
        index = ", ".join(f"[{name}](#{name.lower()})" for name, *_ in found)
        parts += [f"## `{package}`", index, *(part for each in found for part in entry(*each))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
