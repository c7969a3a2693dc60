"""Load an optional package, or name the extra that installs it."""

import importlib
from types import ModuleType

from symloss.errors import MissingExtraError


def require(module: str, extra: str) -> ModuleType:
    """Import ``module``, which the pip extra ``extra`` provides."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise MissingExtraError(
            f'This needs {package}. In a clone of symloss, run: pip install ".[{extra}]"'
        ) from error
