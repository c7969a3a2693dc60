import ast
from pathlib import Path

import pytest

import symloss

LAYERS = (
    *(
        "errors",
        "optional",
        "progress",
        "numeric",
        "exact",
        "nodes",
        "algebra",
        "reading",
        "geometry",
    ),
    *("regret", "export", "integrations", "api", "catalogue", "cli", "__init__", "__main__"),
)
ROOT = Path(symloss.__file__).parent


@pytest.mark.parametrize("path", sorted(ROOT.rglob("*.py")), ids=lambda p: str(p.relative_to(ROOT)))
def test_imports_go_one_way(path):
    own = LAYERS.index(path.relative_to(ROOT).parts[0].removesuffix(".py"))
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for package, layer, *_ in (f"{module}.".split(".") for module in modules):
            assert package != "symloss" or (layer in LAYERS and LAYERS.index(layer) <= own)
