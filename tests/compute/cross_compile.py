"""Compile every kernel as a real run does, and emit its code for 64-bit Arm. `test_arm.py` runs this.

It is a program of its own because numba reads its target at import, and LLVM ends the process on what it cannot emit.
"""

import pkgutil
import re
from importlib import import_module

import llvmlite.binding as llvm
import numpy as np
from numba.core.dispatcher import Dispatcher

import ksvd_denoise

TRIPLE = "aarch64-unknown-linux-gnu"
AARCH64_ELF = (183).to_bytes(2, "little")


def emit_for_arm(ir):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(TRIPLE).create_target_machine(cpu="generic", features="+neon")
    module = llvm.parse_assembly(ir)
    module.triple, module.data_layout = TRIPLE, str(machine.target_data)
    for function in module.functions:
        if function.name.startswith("NRT_") and not function.is_declaration:
            function.linkage = "available_externally"  # numba's own runtime, whose atomics it has lowered for the host
    code = machine.emit_object(module)
    assert code[18:20] == AARCH64_ELF
    # LLVM passes some foreign intrinsics on as calls, which would fail only when they are linked.
    assert not re.search(rb"llvm\.x86\.[\w.]+", code), "an x86 intrinsic is left as a call"
    return code


def find_kernels():
    """By name. Of the compiled functions, only kernels release the GIL; steps are inlined into them."""
    found = pkgutil.walk_packages(ksvd_denoise.__path__, "ksvd_denoise.")
    modules = [import_module(module.name) for module in found if not module.name.endswith("__main__")]
    return {
        f"{value.py_func.__module__}.{value.py_func.__name__}": value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, Dispatcher) and value.targetoptions.get("nogil")
    }


def use_every_kernel():
    rng = np.random.default_rng(0)
    ramp = np.linspace(-20, 275, 256)[:, None, None] + np.zeros((256, 256, 3))
    clipped = rng.normal(ramp, 50).clip(0, 255).astype(np.uint8)
    ksvd_denoise.denoise(clipped, 50)
    ksvd_denoise.denoise(clipped[:64, :64, 0], 50, preset="classic", iterations=1)
    ksvd_denoise.denoise(rng.poisson(ramp + 25).astype(np.uint16))
    with_holes = rng.normal(ramp[:64, :64, 0], 5)
    with_holes[20:30, 20:30] = np.nan
    ksvd_denoise.denoise(with_holes, 5, fill=True)
    ksvd_denoise.denoise(rng.normal(ramp[:64, :64, 0], 20, (6, 64, 64)), 20)
    for dtype in (np.float32, np.float64):
        signals = rng.standard_normal((200, 16)).astype(dtype)
        for goal in ({"sparsity": 3}, {"l1": 0.5}):
            atoms = ksvd_denoise.learn_dictionary(signals, 24, iterations=3, **goal).atoms
            ksvd_denoise.sparse_code(signals, atoms, **goal)
        ksvd_denoise.sparse_code(np.ma.masked_less(signals, -1), atoms, sparsity=2)
        ksvd_denoise.learn_dictionary(signals, 8, sparsity=1, unit_codes=True, iterations=2)


def main():
    kernels = find_kernels()
    use_every_kernel()
    unused = [name for name, kernel in kernels.items() if not kernel.signatures]
    assert kernels and not unused, f"use_every_kernel does not reach {unused}"
    for name, kernel in kernels.items():
        print(name, end=": ", flush=True)  # first, so that it is there if LLVM aborts
        print(*(len(emit_for_arm(ir)) for ir in kernel.inspect_llvm().values()), "bytes")


if __name__ == "__main__":
    main()
