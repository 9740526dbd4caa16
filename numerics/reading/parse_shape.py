"""Reading a typed shape, index or order of dimensions."""

from __future__ import annotations

import re
import unicodedata

LARGEST = 10**12
_LONGEST_TEXT = 200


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
