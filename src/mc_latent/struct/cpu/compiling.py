"""Compiling an entry point once, and keeping it on disk."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba


def compile_cached(function: Any, name: str, signature: str) -> Callable:
    """`function` as machine code that runs without the GIL.

    Numba's cache watches only the entry point's own file, and processes that add to one index can
    mix up its entries. So each entry point gets an index to itself, named after all the sources.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ = f"{name}_{sha256(sources).hexdigest()[:12]}"
    kernel = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # neither the package nor the user's cache folder is writable
        kernel.enable_caching()
    kernel.compile(signature)
    kernel.disable_compile()
    return kernel
