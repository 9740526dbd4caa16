import pytest

from course.glossary import GLOSSARY, search
from tests.helpers import open_page, page_text


def test_every_term_is_listed_with_its_meaning():
    text = page_text(open_page("glossary"))
    assert all(f"{term} {meaning}" in text for term, meaning in GLOSSARY.items())


@pytest.mark.parametrize(
    ("query", "first"),
    [(" SUBNORMALS ", "subnormal"), ("signal to noise", "signal-to-noise"), ("optimizer", "Adam"),
     ("exponent", "exponent"), ("65504", "FP16"), ("bfloat16", "BF16"), ("float16", "FP16"),
     ("denormal", "subnormal"), ("significand", "mantissa"), ("quantization", "quantisation")],
)  # fmt: skip
def test_the_best_match_comes_first(query, first):
    assert next(iter(search(query))) == first


def test_the_search_is_in_the_url():
    text = page_text(open_page("glossary", term="kahan"))
    assert GLOSSARY["Kahan"] in text
    assert GLOSSARY["ulp"] not in text
    assert "No term matches" in page_text(open_page("glossary", term="<zzz>("))
