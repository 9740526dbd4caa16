import math
from fractions import Fraction

import numpy as np
import pytest

from numerics.reading.parse_table import MAX_TYPED_LENGTH, parse_numbers, typed_cells
from numerics.reading.separators import read_cell

MATRIX = [[0.5, -1.25], [3.0, 0.125]]


def floats(text):
    rows, mark = typed_cells(text)
    return [[float(read_cell(cell, mark)) for cell in row] for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "0.5 -1.25\n3 0.125",
        "0.5,-1.25\r\n3,0.125\r\n\r\n",
        "\ufeff0.5, −1.25,\n\n3, .125,",
        "0.5\t-1.25\n3\t0.125",
        "0,5;-1,25\n;\n3;0,125",
        "0,5 -1,25\n3 0,125",
        "0,5\t-1,25\n3\t0,125",
        '"0,5","-1,25"\n"3","0,125"',
        "0.5, -1.25; 3, 0.125",
        "[0.5 -1.25; 3 0.125]",
        "1/2  -1 - 2^-2\n3  1.25 × 10⁻¹",
        "a,b\n0.5,-1.25\n3,0.125",
        "Weights of layer 3\n\na;b\n0,5;-1,25\n3;0,125",
        "sep=;\na;b\n0,5;-1,25\n3;0,125",
        ",0,1\n0,0.5,-1.25\n1,3.0,0.125",
        ",a,b\nfirst,0.5,-1.25\nsecond,3.0,0.125",
        "     0      1\n0  0.5 -1.250\n1  3.0  0.125",
        "     a      b\n0  0.5 -1.250\n1  3.0  0.125",
        "| a | b |\n|---|---|\n| 0.5 | -1.25 |\n| 3 | 0.125 |",
        "```\n# saved by hand\n0.5 -1.25\n3 0.125\n```",
        "[[0.5, -1.25], [3, 0.125]]",
        "[[0.5,-1.25],[3,0.125]]",
        "[0.5, -1.25]\n[3, 0.125]",
        str(np.array(MATRIX)),
        repr(np.array(MATRIX, np.float16)),
        repr([list(row) for row in np.array(MATRIX, np.float32)]),
        repr(list(np.array(MATRIX, np.float32))),
        "Array([[ 0.5  , -1.25 ],\n       [ 3.   ,  0.125]], dtype=float32, weak_type=True)",
        "Array([[0.5, -1.25],\n       [3, 0.125]], dtype=bfloat16)",
        ">>> w[0:2]\nParameter containing:\ntensor([[ 0.5000, -1.2500],\n        [ 3.0000,  "
        "0.1250]], device='cuda:0',\n       dtype=torch.bfloat16, requires_grad=True)",
        "Out[7]: torch.Size([2, 2]) tensor([[0.5, -1.25], [3., 0.125]], grad_fn=<MmBackward0>)",
        "tf.Tensor(\n[[ 0.5   -1.25 ]\n [ 3.     0.125]], shape=(2, 2), dtype=float32)",
    ],
)
def test_every_spelling_of_a_matrix_reads_the_same(text):
    assert floats(text) == MATRIX


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2,3", [[1, 2, 3]]),
        ("1, 2", [[1, 2]]),
        ("[1,2]", [[1, 2]]),
        ("[100,200]", [[100, 200]]),
        ("0.5,0.25", [[0.5, 0.25]]),
        ("x = (1, 2, 3)", [[1, 2, 3]]),
        ("{1.5f, 2.5f};", [[1.5, 2.5]]),
        ("1 -2 3", [[1, -2, 3]]),
        ("1 + 2^-2", [[1.25]]),
        ("1 + 2^-2, 3", [[1.25, 3]]),
        ("1; 2; 3", [[1, 2, 3]]),
        ("1,500; 0,25", [[1.5, 0.25]]),
        ("1,500; 0.25", [[1500, 0.25]]),
        ("1.234,5; 2", [[1234.5, 2]]),
        ("0,05\n1,5", [[0.05], [1.5]]),
        ("weight\n0,5\n1,5", [[0.5], [1.5]]),
        ("a,b\n0,5\n1,5", [[0, 5], [1, 5]]),
        ("0 1 2\n0.5 1.5 2.5", [[0, 1, 2], [0.5, 1.5, 2.5]]),
        ("1 0.5\n2 1.5\n3 2.5", [[1, 0.5], [2, 1.5], [3, 2.5]]),
        ("1 2 3\n4", [[1, 2, 3], [4]]),
        ("1\n2 3 4", [[1], [2, 3, 4]]),
        ("0\n1 2", [[0], [1, 2]]),
        ("1, 2,\n3", [[1, 2], [3]]),
        ("[1. 2.\n 3.]", [[1, 2, 3]]),
        ("tensor(0.5000, device='cuda:0')", [[0.5]]),
        ("[tensor(1., grad_fn=<A>), tensor(2., device='cuda:0')]", [[1, 2]]),
        ("inf, -inf", [[math.inf, -math.inf]]),
        ("", []),
        ("[]", []),
    ],
)
def test_lists(text, expected):
    assert floats(text) == expected


@pytest.mark.parametrize("form", ["{}", "[{}]", "({})"])
def test_a_long_list_is_read(form):
    assert parse_numbers(form.format(", ".join(["1.5"] * 500)), 500) == [1.5] * 500


def test_numbers_stay_exact():
    assert parse_numbers("0.1, 1/3", 2) == [Fraction(1, 10), Fraction(1, 3)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5", "ambiguous"),
        ("65,504", "ambiguous"),
        ("1,000,000", "ambiguous"),
        ("1,234.5", "ambiguous"),
        ("1,5\n2,5", "ambiguous"),
        ("1,5, 2,5", "ambiguous"),
        ("1,500; 2,500", "ambiguous"),
        ("1.500; 0,25", "ambiguous"),
        ("1 000", "ambiguous"),
        ("1,,2", "empty cell"),
        ("1, two, 3", "'two' is not a number"),
        ("one, 2, 3", "'one' is not a number"),
        ("1 oops\n3 4", "'oops' is not a number"),
        ("oops 2\n3 4", "'oops' is not a number"),
        ("0.5q\n1\n2", "not a number"),
        ("hello", "not a number"),
        ("1; 2.5-", "'2.5-': A number is missing"),
        ("1; (2.5)", "minus sign"),
        ("2024-01-02; 3", "date"),
        ("tensor([1., 2.,  ..., 9.])", "not printed"),
        ("[[1 2]\n ...\n [3 4]]", "not printed"),
        ("[[1, 2], [3,", "cut short"),
        ("[1, [2, 3]]", "outside the brackets"),
        ("[1, 2], 3", "outside the brackets"),
        ("[" * 99 + "1", "nest"),
        ("1 " * MAX_TYPED_LENGTH, "too much text"),
        ("1 2 3 4 5", "1 to 4 numbers; this has 5"),
        (" ", "this has 0"),
    ],
    ids=lambda value: value[:20],
)
def test_doubtful_text_gets_a_message(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_numbers(text, 4)
