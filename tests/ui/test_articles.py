import html
import re
from functools import cache

import pytest

from course.catalog import LESSONS, WORK
from ui.article import build_article, write_article

NAMES = [lesson.name for lesson in LESSONS]
TAUGHT = [lesson.name for lesson in LESSONS if lesson.part != WORK]
LONGER = {"bit_layouts": 1300, "split_multiply": 1300}

written = cache(write_article)


def plain(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", markup)).replace("\xa0", " ")


def prose(name):
    return plain(re.sub(r"<(figure|table|math).*?</\1>", "", written(name).html, flags=re.S))


@pytest.mark.parametrize("name", TAUGHT)
def test_an_article_has_its_shape(name):
    article = written(name)
    assert 500 <= len(prose(name).split()) <= LONGER.get(name, 950)
    assert 4 <= article.html.count("<h2>") <= (8 if name in LONGER else 7)
    assert len(article.decks) >= 3
    assert "?" in prose(name)[-200:] or "next lesson" in prose(name)[-200:]


@pytest.mark.parametrize("name", NAMES)
def test_each_figure_has_one_control_that_changes_it_and_a_sentence_after(name):
    article = written(name)
    figures = re.findall(r"<figure.*?</figure>\s*(<\w+>)", article.html)
    assert figures == ["<p>"] * len(article.decks)
    assert article.html.count("<input") == len(article.decks)
    for deck in article.decks:
        assert len({frame for _, frame in deck}) > len(deck) // 2


@pytest.mark.parametrize("name", NAMES)
def test_an_article_is_light_and_leaves_no_marks(name):
    assert len(build_article(name)) < 150_000
    frames = [plain(frame) for deck in written(name).decks for _, frame in deck]
    for text in (prose(name), *frames):
        assert not re.search(r"\*\*|[$`{}\\]|\bnan\b|\bNone\b|\de[-+]\d", text)


@pytest.mark.parametrize(
    ("name", "worked_by_hand"),
    [
        ("why_fewer_bits", "takes 282 GB, and we must buy 4 GPUs"),
        ("bit_layouts", "Our exponent of 1 is stored as 4"),
        ("bit_layouts", "(0 + 1/4) = 0.0625"),
        ("rounding", "10.8, becomes 10, and is also off by 7.4%"),
        ("integers", "0.8 ÷ 0.5 is 1.6, so its code is 2, and it comes back as 1"),
        ("integers", "the scale shrinks to 0.3. Zero now lies 2 steps"),
        ("mx_blocks", "the largest power of two in E2M1. The scale is 8"),
        ("mixed_precision", "the gradient should be −0.02"),
        ("loss_scaling", "cdf(-0.53) is 30%"),
        ("weight_stalling", "On paper you get 11. In BF16 you get 4."),
        ("language_model", "With odds of 1/2 and 1/8 it is 4, the square root of 2 × 8"),
        ("split_multiply", "519 × 3 becomes 520 × 3 = 1560"),
        ("tensor_cores", "The BF16 total sticks at 256"),
        ("timing", "20 + 4 × 100 = 420 µs"),
        ("mx_matmul", "the right answer, 56"),
        ("tiled_layouts", "Its strides are [256, 64, 1]"),
    ],
)
def test_the_running_example_is_right(name, worked_by_hand):
    assert worked_by_hand in " ".join(prose(name).split())


def test_formulas_are_typeset():
    assert "<mfrac>" in written("bit_layouts").html
