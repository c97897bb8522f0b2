"""Optimising the core once, as a whole.

Numba optimises each function, with all that it calls, and makes machine code of it. Kernels are only ever linked into
an entry point, so that work is thrown away at every level of nesting, and it would be most of the first compilation.
"""

import hashlib
from typing import Any

from llvmlite import binding as ll
from llvmlite import ir
from numba.core import itanium_mangler
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """The code is kept for linking. The JIT engine gets only the variables that Numba wants the addresses of."""
        self._finalized = True
        self._get_module_for_linking()
        variables = self._codegen._create_empty_module(self.name)
        for variable in self._final_module.global_variables:
            if "NumbaEnv" in variable.name:
                ir.GlobalVariable(variables, ir.IntType(64), variable.name).initializer = ir.IntType(64)(0)
        self._final_module = ll.parse_assembly(str(variables))
        super()._finalize_final_module()


def _mangle(name: str, types: Any, *, abi_tags: Any = (), uid: int | None = None) -> str:
    """Numba's own symbols spell out every field of every record, in tens of kilobytes that each call repeats."""
    digest = hashlib.sha256(str(tuple(map(str, types))).encode()).hexdigest()[:16]
    return str(itanium_mangler.mangle(f"{name}_{digest}", (), abi_tags=abi_tags, uid=uid))


class LinkOnly(Compiler):  # type: ignore[misc]
    """A pipeline for functions that Python never calls."""

    def __init__(self, typing: Any, target: Any, _library: None, *others: Any) -> None:
        super().__init__(typing, target.subtarget(mangler=_mangle), _Unoptimised(target.codegen(), "kernel"), *others)
