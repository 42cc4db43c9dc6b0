"""Compiling an entry point once, and keeping it on disk."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.registry import cpu_target


def compile_cached(function: Any, name: str, signature: str) -> Callable:
    """`function` as machine code that runs without the GIL. Call it once for each `name`.

    Numba's cache watches only the entry point's own file, and processes that add to one index can
    mix up its entries. So each entry point gets an index to itself, named after the processor and
    this package's sources. A damaged entry is replaced, and one that cannot be written is skipped.
    """
    target = numba.__version__, cpu_target.target_context.codegen().magic_tuple()
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ = f"{name}_{sha256(repr(target).encode() + sources).hexdigest()[:12]}"
    jit = numba.njit(nogil=True, error_model="numpy")
    kernel = jit(function)
    with suppress(Exception):  # unpickling a damaged file can raise anything
        kernel.enable_caching()
        kernel.compile(signature)
    if not kernel.signatures:
        with suppress(OSError):
            kernel.recompile()  # which empties the index
            kernel.compile(signature)
    if not kernel.signatures:
        kernel = jit(function)
        kernel.compile(signature)
    kernel.disable_compile()
    return kernel
