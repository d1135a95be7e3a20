"""Numba's compiler, without the work that our kernels do not need.

Numba optimises each helper three times over and makes machine code for it, although a helper is only ever inlined.
Here a helper gets only the first, cheap passes, without which some kernels run at half the speed.
"""

import gc
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _HelperCode(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """Keep the code for kernels to link. The JIT gets only the variables that Numba is about to write to."""
        self._finalized = True
        variables = self._get_module_for_linking().global_variables
        names = [variable.name for variable in variables if "NumbaEnv" in variable.name]
        stub = str(self._codegen._create_empty_module(self.name))
        self._final_module = binding.parse_assembly(
            stub + "".join(f'\n@"{name}" = common global i8* null' for name in names)
        )
        super()._finalize_final_module()


class KernelCompiler(Compiler):
    code_type = JITCodeLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.code_type(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # Numba makes millions of objects, and collections would go over them again and again
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class HelperCompiler(KernelCompiler):
    code_type = _HelperCode
