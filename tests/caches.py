"""The caches that outlive a call, for tests and benchmarks that must start cold."""

import sys

from sympy.core.cache import clear_cache


def module_caches():
    modules = [module for name, module in sys.modules.items() if name.startswith("symloss.")]
    return {v for module in modules for v in vars(module).values() if hasattr(v, "cache_info")}


def forget():
    """Empty sympy's cache and ours, but keep the grammar, which is slow to build."""
    clear_cache()
    for cache in module_caches():
        if cache.cache_info().maxsize is not None:
            cache.cache_clear()
