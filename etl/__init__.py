"""KernelBench's timings as canonical KernelIndex manifests. docs/api.md shows how to use it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from etl.api import *  # noqa: F403
else:
    from etl.api import MODULE_BY_NAME, __getattr__  # noqa: F401

    __all__ = sorted(MODULE_BY_NAME)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
