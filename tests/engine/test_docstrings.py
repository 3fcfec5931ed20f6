"""Every module, class and public function of the engine says what it is."""

import ast
from pathlib import Path

from sitecomb import engine

FOLDER = Path(engine.__file__).parent
MODULES = {path: ast.parse(path.read_bytes()) for path in sorted(FOLDER.rglob("*.py"))}
CLASSES = {
    node.name: node
    for module in MODULES.values()
    for node in module.body
    if isinstance(node, ast.ClassDef)
}


def members(parent):
    for node in parent.body:
        is_public_function = isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
        if is_public_function or isinstance(node, ast.ClassDef):
            yield node


def inherited(node):
    """Yield the names of the methods that a base class has, and so must describe."""
    for base in getattr(node, "bases", ()):
        if base := CLASSES.get(ast.unparse(base)):
            yield from (member.name for member in members(base))
            yield from inherited(base)


def undescribed(node, name):
    summary = (ast.get_docstring(node) or "").partition("\n")[0]
    if not summary.endswith(".") or summary[0].islower():
        yield name
    if not isinstance(node, ast.FunctionDef):
        for member in members(node):
            if ast.get_docstring(member) or member.name not in inherited(node):
                yield from undescribed(member, f"{name}:{member.name}")


def test_each_part_of_the_engine_starts_with_a_sentence():
    found = [
        name
        for path, module in MODULES.items()
        for name in undescribed(module, path.relative_to(FOLDER).as_posix())
    ]

    assert found == []
