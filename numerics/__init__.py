"""The arithmetic behind Precision Lab. Importing it loads neither torch nor Streamlit."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "1.1.0"

# Names load on first use. A package that imports its own modules deadlocks with a thread that is
# importing one of them, and a class that opens a woken app is many such threads.
_MODULE_OF = {
    "FORMATS": "core.formats",
    "Format": "core.formats",
    "array_type": "core.formats",
    "get_format": "core.formats",
    "ROUNDINGS": "core.rounding",
    "quantize": "core.rounding",
    "encode": "core.codes",
    "decode": "core.codes",
    "parse_number": "reading.parse",
    "mx_encode": "scaling.mx",
    "mx_quantize": "scaling.mx",
    "nvfp4_encode": "scaling.nvfp4",
    "int_encode": "scaling.integers",
    "nf4_encode": "scaling.nf4",
    "mx_matmul": "scaling.block_matmul",
    "split_matmul": "chips.split",
    "tensor_core_dot": "chips.tensor_core",
    "stick_layout": "chips.sticks",
    "load_tensors": "reading.tensor_files",
    "SAMPLES": "reading.tensor_files",
    "diagnose": "report.diagnosis",
    "explain_product": "report.explain",
    "Goal": "report.verdict",
    "smallest_format": "report.verdict",
    "RECIPES": "training.recipes",
    "Recipe": "training.recipes",
    "Setup": "training.runs",
    "read_picture": "training.picture_files",
}

if TYPE_CHECKING:
    from numerics.chips.split import split_matmul as split_matmul
    from numerics.chips.sticks import stick_layout as stick_layout
    from numerics.chips.tensor_core import tensor_core_dot as tensor_core_dot
    from numerics.core.codes import decode as decode
    from numerics.core.codes import encode as encode
    from numerics.core.formats import FORMATS as FORMATS
    from numerics.core.formats import Format as Format
    from numerics.core.formats import array_type as array_type
    from numerics.core.formats import get_format as get_format
    from numerics.core.rounding import ROUNDINGS as ROUNDINGS
    from numerics.core.rounding import quantize as quantize
    from numerics.reading.parse import parse_number as parse_number
    from numerics.reading.tensor_files import SAMPLES as SAMPLES
    from numerics.reading.tensor_files import load_tensors as load_tensors
    from numerics.report.diagnosis import diagnose as diagnose
    from numerics.report.explain import explain_product as explain_product
    from numerics.report.verdict import Goal as Goal
    from numerics.report.verdict import smallest_format as smallest_format
    from numerics.scaling.block_matmul import mx_matmul as mx_matmul
    from numerics.scaling.integers import int_encode as int_encode
    from numerics.scaling.mx import mx_encode as mx_encode
    from numerics.scaling.mx import mx_quantize as mx_quantize
    from numerics.scaling.nf4 import nf4_encode as nf4_encode
    from numerics.scaling.nvfp4 import nvfp4_encode as nvfp4_encode
    from numerics.training.picture_files import read_picture as read_picture
    from numerics.training.recipes import RECIPES as RECIPES
    from numerics.training.recipes import Recipe as Recipe
    from numerics.training.runs import Setup as Setup
else:
    __all__ = list(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'numerics' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"numerics.{_MODULE_OF[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
