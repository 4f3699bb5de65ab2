"""How the threads in one kernel share out its tasks, without the GIL. team.py starts them.

The tasks stand in queues of equal length. Each thread starts on a queue of its own, so that it meets the same data in
every round, and goes on to the others when that is empty. No wait in here outlasts `board[SPINS]` looks.
"""

from __future__ import annotations

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.types import Array, Type
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from hoplens.runtime.simd import Intrinsic, Values

Counters = NDArray[np.int64]
DONE, FLAWED, SPINS, LINGERS, TAKEN = range(5)  # from TAKEN on: how many tasks have been taken from each queue


def _place(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


@intrinsic
def _read(typing: Context, counters: Array, index: Type) -> Intrinsic:
    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        return builder.load_atomic(_place(context, builder, signature, args), "acquire", 8)

    return types.int64(counters, types.intp), codegen


@intrinsic
def _add(typing: Context, counters: Array, index: Type, amount: Type) -> Intrinsic:
    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        return builder.atomic_rmw("add", _place(context, builder, signature, args), args[2], "acq_rel")

    return types.int64(counters, types.intp, types.int64), codegen


@intrinsic
def _pause(typing: Context) -> Intrinsic:
    """Tell the processor that this is a wait, so that it favours the core's other thread."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        if binding.get_process_triple().startswith("x86_64"):
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse2.pause"), [])

    return types.none(), codegen


@register_jitable
def wait_for(counters: Counters, index: int, least: int, spins: int) -> bool:
    for _ in range(spins):
        if _read(counters, index) >= least:
            return True
        _pause()
    return False


@register_jitable
def arrive(signal: Counters, turn: int, is_caller: bool) -> None:
    """The caller tells the helpers only now, when it has let go of the GIL, which they need to start."""
    if is_caller:
        _add(signal, 0, turn - _read(signal, 0))


@register_jitable
def taken(board: Counters, queue: int) -> int:
    return _read(board, TAKEN + queue)


@register_jitable
def take_task(board: Counters, queue: int) -> int:
    """The place of the queue's next task, which may lie beyond its end."""
    return _add(board, TAKEN + queue, 1)


@register_jitable
def finish_task(board: Counters, is_clean: bool) -> None:
    if not is_clean:
        _add(board, FLAWED, 1)
    _add(board, DONE, 1)


@register_jitable
def depart(board: Counters, tasks: int, signal: Counters, turn: int, is_caller: bool) -> None:
    """With nothing left to take, the caller waits for the others' tasks, and a helper for the next launch."""
    if is_caller:
        wait_for(board, DONE, tasks, board[SPINS])
    else:
        wait_for(signal, 0, turn + 1, board[LINGERS])


@register_jitable
def call_off(board: Counters, length: int) -> int:
    """Let no further task start. Returns how many have."""
    started = 0
    for place in range(TAKEN, len(board)):
        started += min(_add(board, place, length), length)
    return started
