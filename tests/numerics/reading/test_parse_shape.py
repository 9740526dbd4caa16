import pytest

from numerics.reading.parse_products import parse_products
from numerics.reading.parse_shape import parse_count, parse_model_size, parse_product_sizes


@pytest.mark.parametrize("text", ["4096", "4,096", "4 096", "2^12", "0x1000", "4.096 × 10³"])
def test_a_count_in_any_spelling(text):
    assert parse_count(text, 1, 10**6) == 4096


@pytest.mark.parametrize("text", ["64x64", "10 × 20", "0", "2.5", "nan", "2^40", ""])
def test_what_is_no_count(text):
    with pytest.raises(ValueError, match="number"):
        parse_count(text, 1, 10**6)


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        *((text, (1024,) * 3) for text in ("1024", "1,024", "2**10", "1024x1024", "1024 × 1,024")),
        *((text, (8, 4096, 512)) for text in ("8x4096x512", "(8, 4,096, 512)", "8*4096*512")),
        ("512,512,512", (512,) * 3),
        ("1,048,576", (2**20,) * 3),
    ],
)
def test_the_sizes_of_a_product(text, sizes):
    assert parse_product_sizes(text, 2**20) == sizes


@pytest.mark.parametrize("text", ["1024x512", "1x2x3x4"])
def test_sizes_that_name_no_product(text):
    with pytest.raises(ValueError, match="M x K x N"):
        parse_product_sizes(text, 2**20)


@pytest.mark.parametrize("text", ["1.5B", "1500m", "1.5 billion", "1.5e9", "1,500,000,000"])
def test_a_model_s_size(text):
    assert parse_model_size(text) == 1_500_000_000


@pytest.mark.parametrize("text", ["2*3+1", "1 + 2 × 3", "2 × 3 − 1", "2^3-1 × 2"])
def test_a_sum_is_not_taken_for_a_factor(text):
    with pytest.raises(ValueError, match="between numbers"):
        parse_products(text, 8)


def test_signs_that_belong_to_a_factor():
    typed = "-2 * -3, 1e+1 × 2^-1, (1 + 2) × 0x1p-2, 2**-1 x +4"
    assert parse_products(typed, 8) == [(-2, -3), (10, 0.5), (3, 0.25), (0.5, 4)]
