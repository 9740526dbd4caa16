"""Links for other people's devices: whole addresses, QR codes, and who can reach them."""

from functools import lru_cache

import segno
import streamlit as st

from course import addresses
from course.catalog import Link
from ui.markup import Html, tag
from ui.navigation import root

_LIMITS = {
    "this computer": "This address works only on this computer, so phones cannot reach it. Deploy "
    "the app, or serve it to your network and open it at its network address.",
    "this network": "This address works only on this network. Students must join the same Wi-Fi, "
    "and some campus networks keep devices apart, so try one phone first.",
}


def address(link: Link) -> str:
    return addresses.address(root(), link)


def warn_if_out_of_reach() -> None:
    if limit := _LIMITS.get(addresses.reach(root())):
        st.html(tag("p", limit, class_="cr-warning", role="note"))


def new_tab(link: Link, label: object) -> Html:
    return tag("a", label, href=address(link), target="_blank", rel="noopener", class_="cr-link")


def qr_code(link: Link, alt: str) -> Html:
    return tag("img", src=_qr_image(address(link)), alt=alt, class_="cr-qr")


@lru_cache(maxsize=64)
def _qr_image(text: str) -> str:
    return segno.make_qr(text, error="m").png_data_uri(scale=12, light="white")
