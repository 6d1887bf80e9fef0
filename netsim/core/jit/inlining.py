"""Rules compile to LLVM's own code and no further, since they only ever run inlined in a kernel.

Numba would optimize each rule together with all that it calls and turn that into machine code, once at every
level of nesting. That is a third of the time of compiling a kernel, and none of it is used.
"""

from typing import Any, Self

from numba.core import codegen, compiler


class _UnlinkedLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Self:
        """Numba asks for it only to call `set_env`."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass


class RuleCompiler(compiler.Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.state.library = _UnlinkedLibrary(self.state.targetctx.codegen(), "rule")
        self.state.flags.no_cfunc_wrapper = True
