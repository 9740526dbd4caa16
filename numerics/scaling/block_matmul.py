"""A matrix product of MX operands: C = (scaleA ⊗ A) × (scaleB ⊗ B) + bias."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from numerics.core.arrays import Array, as_floats
from numerics.core.formats import FormatLike, get_format
from numerics.core.rounding import quantize
from numerics.scaling.blocks import to_blocks
from numerics.scaling.mx import BLOCK_SIZE, NAN_SCALE, SCALE, MXTensor

OUTPUTS = ("fp32", "fp16", "bf16")


@dataclass(frozen=True)
class CellSteps:
    """How one cell of C comes about. Arrays have one row, or one entry, for each block of K."""

    a_elements: Array  # a short last block is padded with zeros
    b_elements: Array
    lengths: Array
    products: Array
    dots: Array
    a_exponents: Array  # NaN for a NaN scale
    b_exponents: Array
    exponents: Array
    terms: Array  # dot × 2^exponent
    running: Array
    bias: float
    total: float
    result: float


def mx_matmul(a: MXTensor, b: MXTensor, bias: Any = None, *, output: FormatLike = "fp32") -> Any:
    """Multiply A [M, K] by B [K, N], both in blocks along K. Their element types may differ.

    Either may be a vector [K], as with `@`. For an operand stored transposed, pass its `.T`.
    `bias` is [N] or [1, N]. The result is float32, holding values of the `output` format.

    The standard leaves the accumulator open. Here sums are float64 and are rounded once, as in
    Huawei's reference scripts, so a chip may differ in the last bits. A NaN scale spreads along its
    row or column of C.
    """
    _check_operands(a, b)
    fmt = get_format(output)
    if fmt.name not in OUTPUTS:
        raise ValueError(f"The output is one of {', '.join(OUTPUTS)}, not {fmt.name}.")
    # A scale is a power of two, so applying it before the sum gives the same products as after it.
    with np.errstate(invalid="ignore"):
        total = a.decode() @ b.decode()
        if bias is not None:
            total += _bias_row(bias, b)
    return quantize(total, fmt).astype(np.float32)


def cell_steps(
    a: MXTensor, b: MXTensor, row: int, column: int, bias: Any = None, output: FormatLike = "fp32"
) -> CellSteps:
    """C[row, column] in the hardware's order: small products first, then one scale per block."""
    _check_operands(a, b)
    (a_elements, a_exponents), (b_elements, b_exponents) = _line(a, row), _line(b.T, column)
    count, length = a_elements.shape
    products, exponents = a_elements * b_elements, a_exponents + b_exponents
    dots = products.sum(axis=1)
    terms = dots * 2.0**exponents
    offset = 0.0 if bias is None else float(_bias_row(bias, b).flat[column])
    total = float(terms.sum()) + offset
    return CellSteps(
        a_elements=a_elements,
        b_elements=b_elements,
        lengths=np.minimum(length, b.codes.shape[0] - length * np.arange(count)),
        products=products,
        dots=dots,
        a_exponents=a_exponents,
        b_exponents=b_exponents,
        exponents=exponents,
        terms=terms,
        running=terms.cumsum(),
        bias=offset,
        total=total,
        result=float(quantize(total, output)),
    )


def scale_exponents(scales: Array) -> Array:
    return np.where(scales == NAN_SCALE, np.nan, scales - float(SCALE.bias))


def example_operands(
    m: int, k: int, n: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """A, B and a bias. Each block is a bell curve of its own width, so that the scales differ."""
    bias = rng.integers(-9, 10, n)
    # Drawn block by block, so that a longer K keeps the values that a shorter one had.
    blocks = [
        rng.normal(size=(n + m, BLOCK_SIZE)) * 2.0 ** rng.integers(-1, 4, (n + m, 1))
        for _ in range(k // BLOCK_SIZE + 1)
    ]
    lines = np.hstack(blocks)[:, :k]
    return lines[n:], lines[:n].T, bias


def _line(operand: MXTensor, index: int) -> tuple[Array, Array]:
    elements, scales = np.atleast_2d(operand.elements(), operand.scales)
    return to_blocks(elements[index], operand.block_size)[..., 0], scale_exponents(scales[index])


def _check_operands(a: MXTensor, b: MXTensor) -> None:
    for name, operand, axis, other in (("A", a, 1, "M"), ("B", b, 0, "N")):
        if not isinstance(operand, MXTensor):
            raise ValueError(
                f"{name} must come from mx_encode({name.lower()}, element, axis={axis}), "
                f"but it is a {type(operand).__name__}."
            )
        if operand.codes.ndim > 2:
            raise ValueError(f"{name} must be a matrix or a vector, not {operand.codes.shape}.")
        if operand.codes.ndim == 2 and operand.axis != axis:
            raise ValueError(
                f"{name}'s blocks run along {other} (axis {operand.axis}), but a scale can only be "
                f"shared along K. Encode it again with axis={axis}, or pass {name.lower()}.T if it "
                "is stored transposed."
            )
    if a.codes.shape[-1] != b.codes.shape[0]:
        raise ValueError(
            f"The shapes {a.codes.shape} and {b.codes.shape} do not match: "
            f"K is {a.codes.shape[-1]} in A but {b.codes.shape[0]} in B."
        )
    if a.block_size != b.block_size:
        raise ValueError(
            f"The block sizes do not match: {a.block_size} in A but {b.block_size} in B."
        )


def _bias_row(bias: Any, b: MXTensor) -> Array:
    values, columns = as_floats(bias), b.codes.shape[1:]
    n = columns[0] if columns else 1
    if np.atleast_2d(values).shape != (1, n):
        raise ValueError(
            f"The bias needs one value for each column of C: shape ({n},) or (1, {n}), "
            f"not {values.shape}."
        )
    return values.reshape(columns)
