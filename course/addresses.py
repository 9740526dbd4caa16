"""Whole addresses of pages, for links that leave the browser they were made in."""

import ipaddress
from typing import Literal
from urllib.parse import urlencode, urlsplit

from course.catalog import PAGES, Link

Reach = Literal["this computer", "this network", "anywhere"]


def app_root(page_address: str) -> str:
    """The app's own address, base path included, from the address of one of its pages."""
    parts = urlsplit(page_address)
    folder, _, last = parts.path.rstrip("/").rpartition("/")
    path = folder if last in PAGES else parts.path.rstrip("/")  # the home page has no name
    # Community Cloud serves the app under /~/+/, in a frame of the page that visitors should get.
    return parts._replace(path=path.removesuffix("/~/+"), query="", fragment="").geturl()


def address(root: str, link: Link) -> str:
    return f"{root}/{link.page}?{urlencode(link.query, doseq=True, safe=',')}".removesuffix("?")


def reach(root: str) -> Reach:
    """From where the address can be opened, as far as its host's name or number tells."""
    host = urlsplit(root).hostname or "localhost"
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        if host.rpartition(".")[2] == "localhost":
            return "this computer"
        return "this network" if "." not in host or host.endswith(".local") else "anywhere"
    if number.is_loopback or number.is_unspecified:
        return "this computer"
    return "anywhere" if number.is_global else "this network"
