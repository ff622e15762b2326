"""How kernels are compiled and cached."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.types import unliteral

Function = TypeVar("Function", bound=Callable[..., Any])

# Not `fastmath=True`: that would also assume away NaN and infinity.
FASTMATH = {"contract", "reassoc", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"fastmath": FASTMATH, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _shared_stamp() -> int:
    from .simd import VECTOR_BYTES

    machine = Path(__file__).parent
    return zlib.crc32(bytes([VECTOR_BYTES]), _folder_stamp(machine) + _folder_stamp(machine.parent / "sparse"))


@cache
def _folder_stamp(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    # numba's cache notices edits to the kernel's own file only, so its name carries its callees' sources.
    stamp = _shared_stamp() + _folder_stamp(Path(function.__code__.co_filename).parent)
    function.__qualname__ += f"_{stamp:08x}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # nowhere to write: compile in every process
        compiled.enable_caching()
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a part of a kernel. It cannot allocate, and so counts no references.

    It is always inlined. A call would pass each array as a dozen words and, in the process that compiled it, would
    reach a copy of the step that rounds differently from the cached one.
    """
    compiled = numba.njit(_nrt=False, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    # numba would compile it again for every constant argument, such as a loop counter's first value.
    template_for = compiled.get_call_template
    compiled.get_call_template = lambda types, named: template_for(
        tuple(map(unliteral, types)), {name: unliteral(each) for name, each in named.items()}
    )
    return cast(Function, compiled)


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if a kernel has to be compiled, not merely loaded from the cache."""

    class FirstCompile(event.Listener):
        pending = True

        def on_start(self, _: object) -> None:
            if self.pending:
                self.pending = False
                notify()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", FirstCompile()):
        yield
