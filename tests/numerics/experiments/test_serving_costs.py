import pytest

from numerics.core.formats import FORMATS
from numerics.experiments.serving_costs import ACCELERATORS, MODELS, multiplier_cells, serving_costs


@pytest.mark.parametrize(
    ("name", "published"),
    [("8B", 8_030_261_248), ("70B", 70_553_706_496), ("405B", 405_853_388_800)],
)
def test_the_shapes_give_the_checkpoints_sizes(name, published):
    assert MODELS[name].weights == published


def test_a_model_that_fits_until_the_text_grows():
    def at(context):
        return serving_costs(MODELS["70B"], FORMATS["e4m3"], context, ACCELERATORS["H100"])

    # 80 layers, each with 8 keys and 8 values of 128 bytes.
    assert at(1).cache_bytes == 163_840
    assert (at(32_768).chips, at(65_536).chips) == (1, 2)
    assert at(0).tokens_a_second == pytest.approx(3350 / 70.5537)


def test_the_grid_counts_the_leading_one():
    cells = [multiplier_cells(FORMATS[name]) for name in ("fp32", "fp16", "bf16", "e4m3", "e2m1")]
    assert cells == [576, 121, 64, 16, 4]
