import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import symloss

LAYERS = (
    *("errors", "optional", "progress", "numeric", "exact", "nodes", "algebra", "reading"),
    *("geometry", "regret", "export", "integrations", "api", "catalogue", "cli", "", "__main__"),
)
ROOT = Path(symloss.__file__).parent
PATHS = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(ROOT.rglob("*.py"))
}


def imports(module):
    """Yield the modules of symloss that this one imports, each with the name taken from it."""
    for node in ast.walk(ast.parse(PATHS[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names if alias.name in PATHS)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            for name in (alias.name for alias in node.names if node.module in PATHS):
                inner = f"{node.module}.{name}"
                yield inner if inner in PATHS else node.module, name


def layer(module):
    return LAYERS.index(f"{module}.".split(".")[1])


@pytest.mark.parametrize("module", PATHS)
def test_imports_go_one_way_and_take_no_private_name(module):
    for other, name in imports(module):
        assert layer(other) <= layer(module)
        assert not name.startswith("_")


def test_no_modules_import_each_other():
    TopologicalSorter({module: dict(imports(module)) for module in PATHS}).prepare()
