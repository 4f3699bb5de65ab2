"""Compile kernels with Numba at first use, and keep them on disk.

Numba's own cache has four traps that this wrapper closes. It raises where nothing is writable. It
keeps stale code when a callee in another file changes. And variants of one function share an index
file, which two processes or two kinds of CPU that compile at once can cross. So each variant gets a name of
its own, made from its argument types, its constants, the CPU and the source of the instructions that it calls.
Last, a damaged file fails for good, so it is removed.
"""

from __future__ import annotations

import hashlib
import os
import threading
import types
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

# A kernel's arrays are C-contiguous. One annotated `In` may be read-only; one annotated `Out` is written.
In = NDArray[Any]
Out = NDArray[Any]
# These matrices may be some columns of a wider one: only each row is contiguous.
InRows = NDArray[Any]
OutRows = NDArray[Any]

# Called before each compilation that the disk cache does not spare.
compile_listeners: list[Callable[[], None]] = []

_compiling = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit a half-finished compilation
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
    )


class Kernel:
    """Decorator: run the function as machine code, without the GIL and without bounds checks."""

    fastmath: ClassVar[set[str]] = set()

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._variants: dict[tuple[object, ...], Callable[..., Any]] = {}

    def __call__(self, *args: object) -> Any:
        return self.compiled_for(*args)(*args)

    def compiled_for(self, *args: object) -> Callable[..., Any]:
        """The machine code for arguments of these types, for callers that count microseconds."""
        key = tuple([(a.dtype, a.ndim) if isinstance(a, np.ndarray) else type(a) for a in args])
        if key not in self._variants:
            with _compiling:
                if key not in self._variants:
                    self._variants[key] = _compile(self._function, args, self.fastmath)
        return self._variants[key]

    def unchecked_for(self, *args: object) -> Callable[..., Any]:
        """The same, without Numba's look at each argument's type. The caller answers for their layout."""
        dispatcher: Any = self.compiled_for(*args)
        return next(iter(dispatcher.overloads.values())).entry_point


class SummingKernel(Kernel):
    """A kernel whose sums may be taken in any order, so that LLVM can vectorise them."""

    fastmath: ClassVar[set[str]] = {"reassoc", "contract"}


def _compile(function: Callable[..., Any], args: tuple[object, ...], fastmath: set[str]) -> Callable[..., Any]:
    import numba
    from numba.core.registry import cpu_target

    signature = tuple(
        numba.types.Array(
            numba.from_dtype(arg.dtype),
            arg.ndim,
            "A" if annotation.endswith("Rows") else "C",
            readonly=not annotation.startswith("Out"),
        )
        if isinstance(arg, np.ndarray)
        else numba.typeof(arg)
        for arg, annotation in zip(args, function.__annotations__.values(), strict=False)
    )
    constants = [cell.cell_contents for cell in function.__closure__ or ()]
    instructions = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("simd.py", "board.py"))
    processor = cpu_target.target_context.codegen().magic_tuple()
    digest = hashlib.sha256(repr((signature, constants, processor)).encode() + instructions).hexdigest()[:16]
    variant = types.FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    variant.__qualname__ = f"{function.__name__}_{digest}"

    jit = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True, _nrt=False)

    dispatcher, saved = jit(variant), []
    with suppress(RuntimeError):  # no writable folder: compile anew in each process
        dispatcher.enable_caching()
        saved = list(Path(dispatcher.stats.cache_path).glob(f"*{digest}*"))
    if saved:
        try:
            return _compiled(dispatcher, signature)
        except Exception:  # unpickling a damaged file can raise anything
            dispatcher = jit(variant)
            with suppress(OSError):
                for path in saved:
                    path.unlink(missing_ok=True)
                dispatcher.enable_caching()
    for listener in compile_listeners:
        listener()
    return _compiled(dispatcher, signature)


def _compiled(dispatcher: Any, signature: tuple[object, ...]) -> Callable[..., Any]:
    try:
        dispatcher.compile(signature)
    except OSError:  # compiled, but not saved: a full disk
        if not dispatcher.signatures:
            raise
    dispatcher.disable_compile()
    return dispatcher
