"""Imports run one way."""

import ast
from pathlib import Path

import ksvd_denoise

PACKAGE = Path(ksvd_denoise.__file__).parent
# Each may import only those after it.
ORDER = [
    *("__main__", "cli", "files", "judging", "api", "lazy", "pipeline", "survey", "layer", "stack", "tiles"),
    *("noise", "restore", "sparse", "machine", "dictionary", "presets", "progress", "checks"),
]


def imports_of(path):
    folder = path.relative_to(PACKAGE).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            for name in [node.module] if node.module else [alias.name for alias in node.names]:
                yield [*folder[: len(folder) - node.level + 1], *name.split(".")][0]


def test_no_module_imports_one_above_it():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {imported}"
        for path in PACKAGE.rglob("*.py")
        if (home := path.relative_to(PACKAGE).with_suffix("").parts[0]) in ORDER
        for imported in imports_of(path)
        if imported in ORDER[: ORDER.index(home)]
    ]
    assert upward == []
    assert {path.stem for path in PACKAGE.iterdir()} >= set(ORDER)
