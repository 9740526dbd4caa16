"""Reading a typed count, shape, index or order of dimensions."""

from __future__ import annotations

import re
import unicodedata

from numerics.reading.parse import parse_number

LARGEST = 10**12
_LONGEST_TEXT = 200
_GROUPING_COMMA = re.compile(r"(?<=\d),(?=\d{3}\b)")  # a count has no decimals to confuse it with


def parse_integers(text: str) -> tuple[int, ...]:
    """`(5, 10, 200)`, `5 × 10 × 200`, `5 10 200` or `torch.Size([5, 10, 200])`."""
    if len(text) > _LONGEST_TEXT:
        raise ValueError(f"That is too much text: the limit is {_LONGEST_TEXT} characters.")
    if re.search("[⁰¹²³⁴-⁹]", text):
        raise ValueError("Write powers out in full, such as 1024.")
    plain = unicodedata.normalize("NFKC", text).replace("−", "-").lower().strip()
    plain = plain.removeprefix("torch.size").strip("()[] ,")
    tight_commas = re.findall(r"\d,\d{3}(?!\d)", plain)
    if re.search(r"\d[, ]0\d", plain) or (tight_commas and re.search(r"[x×*; ]", plain)):
        raise ValueError("Leave out thousands separators, and put commas between the numbers.")
    items = re.split(r"\s*[,;x×*]\s*|\s+", plain) if plain else []
    if not all(re.fullmatch(r"-?\d+(_\d+)*", item) for item in items):
        raise ValueError("Type whole numbers with commas between them, such as 5, 10, 200.")
    numbers = tuple(map(int, items))
    if any(abs(number) > LARGEST for number in numbers):
        raise ValueError(f"Each number can be at most {LARGEST:,}.")
    return numbers


def parse_count(text: str, least: int, most: int) -> int:
    """One whole number, such as 4096, 4,096 or 2^12. A shape such as 64 x 64 is refused."""
    if re.search(r"(?<!\b0)[x×](?!\s*10[\^⁰¹²³⁴-⁹])", text.lower()):
        raise ValueError("Type one whole number here, not a shape.")
    value = parse_number(_GROUPING_COMMA.sub("", text))
    if not least <= value <= most or value % 1:
        raise ValueError(f"Type a whole number from {least:,} to {most:,}.")
    return int(value)


def parse_product_sizes(text: str, most: int) -> tuple[int, int, int]:
    """M, K and N, for an M × K matrix times a K × N one. One size, or n × n, makes all equal."""
    plain = text.lower().strip(" ()[]")
    if not re.fullmatch(r"\d+(,[1-9]\d*){2}", plain):  # 512,512,512 is three sizes
        plain = _GROUPING_COMMA.sub("", plain)
    parts = re.split(r"[x×,;]|(?<!\*)\*(?!\*)", plain)
    sizes = [parse_count(part, 1, most) for part in parts[:4]]
    if len(sizes) < 3 and len(set(sizes)) == 1:
        sizes = sizes[:1] * 3
    if len(sizes) != 3:
        raise ValueError(
            "Type one size for square matrices, or M x K x N for an M x K matrix times a K x N one."
        )
    m, k, n = sizes
    return m, k, n


def parse_model_size(text: str) -> int:
    """A count of parameters, such as 7B, 125M, 1.5 billion or 7e9."""
    word = re.search(r"(?i)\s*(k|thousand|m|million|b|bn|billion|t|trillion)\s*$", text)
    if not word:
        return parse_count(text, 1, 10**15)
    letter = word[1].lower().replace("thousand", "k")[0]
    size = parse_number(text[: word.start()]) * 1000 ** ("kmbt".index(letter) + 1)
    if not 1 <= size <= 10**15:
        raise ValueError("A model has from 1 to 10¹⁵ parameters here.")
    return int(size)
