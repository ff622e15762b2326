"""How kernels are compiled and cached."""

import os
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary, get_host_cpu_features
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys
from numba.core.types import unliteral

Real = float | np.float32

# Not `fastmath=True`: that would also assume away NaN and infinity.
FASTMATH = {"contract", "reassoc", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"fastmath": FASTMATH, "error_model": "numpy", "no_cfunc_wrapper": True}

_FEATURES = get_host_cpu_features().split(",")
_HOST_VECTOR_BYTES = 64 if "+avx512bw" in _FEATURES else 32 if "+avx2" in _FEATURES else 16
# The variable lets the tests run every width on one machine.
VECTOR_BYTES = int(os.environ.get("KSVD_VECTOR_BYTES") or _HOST_VECTOR_BYTES)
_PROCESSOR = f"{numba.config.CPU_NAME or get_host_cpu_name()} {numba.config.CPU_FEATURES or _FEATURES}"
_PACKAGE = Path(__file__).parents[1]
_POLL_SECONDS = 0.03
compiled_elsewhere: dict[str, Callable[[], bool]] = {}
"""For a module whose kernels another process is putting into the cache, whether that process still runs."""


@cache
def _stamp(*own: str) -> int:
    """Of the processor, the vector width, and the sources that a kernel may take steps and constants from.

    numba numbers a kernel's files as they come, so two machines that share a folder could take the same number.
    """
    folders = sorted({"compute", "sparse", *own})
    sources = [path.read_bytes() for folder in folders for path in sorted((_PACKAGE / folder).rglob("*.py"))]
    return zlib.crc32(b"".join([_PROCESSOR.encode(), *sources]), VECTOR_BYTES)


class _ForgivingCache(FunctionCache):
    """A cache only saves time. If it is damaged, full or someone else's, the kernel is compiled again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import all that compiling needs, and scipy: a quarter of a second and 30 MB.
        rtsys.initialize(context)
        try:
            while True:
                may_come = compiled_elsewhere.get(self._py_func.__module__, lambda: False)()
                found = self._load_overload(signature, context)
                # An index is saved before its data, so for a moment it may point to that of another signature.
                if found and found.signature.args == tuple(signature):
                    return found
                if not may_come:
                    return None
                time.sleep(_POLL_SECONDS)
        except Exception:  # unpickling can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    # numba's cache notices edits to the kernel's own file only, so its name carries its callees' sources.
    function.__qualname__ += f"_{_stamp(*function.__module__.split('.')[1:2]):08x}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # nowhere to write: compile in every process
        compiled._cache = _ForgivingCache(function)
    return cast(Function, compiled)


class _StepLibrary(JITCodeLibrary):
    """A step only runs inside a kernel, so optimising it and making machine code of it beforehand would be wasted."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and any(b"alwaysinline" in each for each in function.attributes):
                function.linkage = "available_externally"


class _StepCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _StepLibrary(self.state.targetctx.codegen(), "step")
        return super().define_pipelines()


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a part of a kernel. It cannot allocate, and so counts no references.

    It is always inlined. A call would pass each array as a dozen words and, in the process that compiled it, would
    reach a copy of the step that rounds differently from the cached one.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "forceinline": True, "pipeline_class": _StepCompiler}
    compiled = numba.njit(**options, **_OPTIONS)(function)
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
