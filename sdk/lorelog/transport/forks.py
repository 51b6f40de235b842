"""gRPC hangs or crashes in a child that was forked while it was in use. This turns that into an error."""

import gc
import os
import weakref

from lorelog.errors import SetupError

_in_use: weakref.WeakSet[object] = weakref.WeakSet()
_inherited = False


def track(user_of_grpc: object) -> None:
    _in_use.add(user_of_grpc)


def check() -> None:
    if _inherited:
        raise SetupError(
            "this process was forked while its parent had a lorelog client open, which gRPC does not survive. "
            'Close the client before forking, or use multiprocessing.get_context("spawn")'
        )


def _before_fork() -> None:
    if _in_use:
        gc.collect()  # gRPC stops only once what was closed has been freed


def _in_child() -> None:
    global _inherited
    _inherited = _inherited or bool(_in_use)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
