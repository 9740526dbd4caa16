"""Files change under a running server, as they do when a push reaches Community Cloud."""

import asyncio
import random
import re
import shutil

import psutil
import pytest

from benchmarks.visitor import Visitor
from scripts.serving import ROOT, serve


@pytest.fixture
def checkout(tmp_path):
    left_out = shutil.ignore_patterns(".venv*", ".git", ".*_cache", "tests")
    shutil.copytree(ROOT, tmp_path, ignore=left_out, dirs_exist_ok=True)
    return tmp_path


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


def push(checkout):
    """A page needs a new name in a loaded module, and a worker's answer changes its meaning."""
    edit(checkout / "ui/shell.py", "\ndef presenting", '\nNEWS = "Pushed!"\n\n\ndef presenting')
    edit(checkout / "ui/shell.py", "    dress(name)\n", "    dress(name)\n    prose(NEWS)\n")
    for page in ("rounding", "loss_scaling"):
        edit(
            checkout / f"pages/{page}.py",
            "\nshell.open_page(",
            "\n_ = shell.NEWS\nshell.open_page(",
        )
    edit(checkout / "ui/lessons/loss_scaling/article.md", "\n## ", "\nA new paragraph.\n\n## ")


async def until_drawn(visitor, words):
    while words not in visitor.html:
        await visitor.finish_run()


def article(visitor):
    return visitor.first("bidi_component", "article").proto.SerializeToString()


@pytest.mark.parametrize("entry", ["app.py", "deploy/streamlit_app.py"])
def test_a_push_reaches_old_and_new_visitors_and_a_poll_goes_on(checkout, entry):
    async def visit(server):
        reader = await Visitor.arrive(server.url, "loss_scaling?scale=13")
        await reader.move(random.Random(0))
        settings, old_article = reader.query, article(reader)
        desk = await Visitor.arrive(server.url, "classroom?classroom_tab=Live+poll")
        await desk.press("open_room")
        private = desk.links["Open my private remote"].rpartition("/")[2]
        code = re.search(r"screen=(\w+)", desk.links["Open the projector screen"])[1]
        phone = await Visitor.arrive(server.url, f"classroom?room={code}")
        await phone.join_poll("a")
        await phone.press("vote_0_1")
        workers = psutil.Process(server.pid).children()
        assert workers

        push(checkout)
        newcomer = await Visitor.arrive(server.url, "rounding?number=0.3")
        assert "Pushed!" in newcomer.html
        assert newcomer.first("text_input", "-number").proto.value == "0.3"
        await until_drawn(reader, "Pushed!")
        assert reader.query == settings
        assert article(reader) != old_article
        await reader.fetch_frames()
        assert reader.fetched
        await reader.move(random.Random(1))
        assert not any(worker.is_running() for worker in workers)

        await until_drawn(phone, "question 1 of")
        await phone.join_poll("a")
        remote = await Visitor.arrive(server.url, private)
        assert "in this room: 1 vote" in remote.html
        await remote.press("reveal_")
        await until_drawn(phone, "You said")
        assert [*reader.errors, *newcomer.errors, *phone.errors, *remote.errors] == []

    with serve(checkout / entry, PRECISION_LAB_UPDATES="on") as server:
        asyncio.run(asyncio.wait_for(visit(server), 60))


def test_a_broken_push_is_mended_by_the_next(checkout):
    async def visit(server):
        reader = await Visitor.arrive(server.url, "")
        edit(checkout / "ui/shell.py", "\ndef presenting", "\nimport nothing\ndef presenting")
        await reader.finish_run()  # which nobody asked for
        assert reader.errors == ["No module named 'nothing'"]
        edit(checkout / "ui/shell.py", "\nimport nothing", "")
        await until_drawn(reader, "pl-scene")

    with serve(checkout / "app.py", PRECISION_LAB_UPDATES="on") as server:
        asyncio.run(asyncio.wait_for(visit(server), 60))
