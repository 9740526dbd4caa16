"""A visitor without a browser: it speaks Streamlit's websocket protocol to a local server."""

import asyncio
import html
import json
import random
import re
import time
from dataclasses import dataclass
from typing import Any

import requests
from streamlit.components.v2.bidi_component.main import _make_trigger_id
from streamlit.proto.AutoRerun_pb2 import AutoRerun
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import ClientConnection, connect

_WIDGETS = ("slider", "button", "download_button", "file_uploader", "text_input", "text_area",
            "bidi_component")  # fmt: skip
_SLIDERS = re.compile('data-sliders="([^"]*)"')
_RETRY_SECONDS, _MOST_TRIES = 0.15, 12  # as in assets/stage.js


@dataclass(frozen=True)
class Widget:
    kind: str
    proto: Any
    fragment: str


class Visitor:
    def __init__(self, url: str, socket: ClientConnection, page: str, query: str) -> None:
        self.url, self.socket, self.page, self.query = url, socket, page, query
        self.widgets: dict[str, Widget] = {}  # by id, in the page's order
        self.states: dict[str, WidgetState] = {}
        self.tabs: dict[str, list[str]] = {}  # each row's labels, by its key
        self.fetched: set[str] = set()
        self.links: dict[str, str] = {}  # each link button's address, by its label
        self.html = ""  # of the latest run
        assert socket.response
        offered = socket.response.headers.get_all("Set-Cookie")  # by a proxy
        self.cookies = dict(cookie.partition(";")[0].split("=", 1) for cookie in offered)
        self.errors: list[str] = []
        self.session_id = self.page_hash = self.primary_colour = ""
        self.refreshing: AutoRerun | None = None  # a live panel's request to be polled
        self.bytes_received = 0
        self.decks: dict[str, str] = {}  # the name of each main slider's frames, by its key

    @classmethod
    async def arrive(cls, url: str, path: str) -> "Visitor":
        address = url.replace("http", "ws", 1) + "/_stcore/stream"
        socket = await connect(
            address, max_size=None, proxy=None, open_timeout=60, ping_interval=None
        )
        page, _, query = path.partition("?")
        visitor = cls(url, socket, page, query)
        await visitor.rerun()
        return visitor

    async def rerun(
        self, fragment: str = "", trigger: WidgetState | None = None, from_history: bool = False
    ) -> float:
        """Seconds from the request to the end of the run."""
        request = BackMsg()
        state = request.rerun_script
        state.page_name, state.page_script_hash = self.page, self.page_hash
        state.query_string, state.fragment_id = self.query, fragment
        state.is_history_navigation = from_history
        state.widget_states.SetInParent()
        state.widget_states.widgets.extend([*self.states.values(), *filter(None, [trigger])])
        start = time.perf_counter()
        await self.socket.send(request.SerializeToString())
        await self.finish_run()
        return time.perf_counter() - start

    async def finish_run(self) -> None:
        """The server may start one by itself."""
        while True:
            message = await self.receive()
            early = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
            if message.HasField("script_finished") and not early:
                return

    async def receive(self) -> ForwardMsg:
        raw = await self.socket.recv(decode=False)
        self.bytes_received += len(raw)
        message: ForwardMsg = ForwardMsg.FromString(raw)
        if message.HasField("navigation"):
            self.page_hash = message.navigation.page_script_hash
        if message.HasField("new_session"):
            self.html = ""
            self.session_id = message.new_session.initialize.session_id or self.session_id
            self.primary_colour = message.new_session.custom_theme.light.primary_color
        if message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN:
            self.refreshing = None
        if message.HasField("auto_rerun"):
            self.refreshing = message.auto_rerun
        if message.HasField("page_info_changed"):
            self.query = message.page_info_changed.query_string
        block = message.delta.add_block
        if block.HasField("tab_container"):
            self.tabs[block.tab_container.id.rpartition("-")[2]] = []
        if block.HasField("tab"):
            next(reversed(self.tabs.values())).append(block.tab.label)
        if kind := message.delta.new_element.WhichOneof("type"):
            element = getattr(message.delta.new_element, kind)
            if kind == "html":
                self.html += element.body
            if kind == "link_button":
                self.links[element.label] = element.url
            elif kind == "exception":
                self.errors.append(element.message)
            elif kind == "html" and (found := _SLIDERS.search(element.body, endpos=1000)):
                sliders = json.loads(html.unescape(found[1]))
                self.decks = {key: name for key, (_, name) in sliders.items()}
            elif kind in _WIDGETS:
                self.widgets[element.id] = Widget(kind, element, message.delta.fragment_id)
        return message

    def first(self, kind: str, key: str = "") -> Widget | None:
        matches = (w for w in self.widgets.values() if w.kind == kind and key in w.proto.id)
        return next(matches, None)

    async def move(self, rng: random.Random) -> float:
        """Move the first slider to a random stop or, with no slider, type a random number."""
        widget = self.first("slider") or self.first("text_input")
        assert widget, f"{self.page} has nothing to move"
        control, state = widget.proto, WidgetState(id=widget.proto.id)
        if widget.kind == "text_input":
            state.string_value = f"{rng.uniform(0, 100):.4f}"
        elif control.options:
            state.string_array_value.data.append(rng.choice(control.options))
        else:
            stop = rng.randint(0, round((control.max - control.min) / control.step))
            state.double_array_value.data.append(control.min + stop * control.step)
        self.states[control.id] = state
        return await self.rerun(widget.fragment)

    async def fetch_frames(self) -> float:
        """What a browser does when a hand nears the first slider. Seconds until they are in."""
        start, slider = time.perf_counter(), self.first("slider")
        name = self.decks.get(slider.proto.id.rpartition("-")[2]) if slider else None
        for _ in range(_MOST_TRIES if name and name not in self.fetched else 0):
            stage = self.first("bidi_component", "frames")
            assert stage
            assert name
            ask = json.dumps([{"event": "wanted", "value": name}])
            trigger = _make_trigger_id(stage.proto.id, "events")
            await self.rerun(stage.fragment, WidgetState(id=trigger, json_trigger_value=ask))
            if len(self.widgets[stage.proto.id].proto.bytes) > len(name):
                self.fetched.add(name)
                break
            await asyncio.sleep(_RETRY_SECONDS)
        return time.perf_counter() - start

    async def press(self, key: str) -> None:
        button = self.first("button", key)
        assert button, f"{self.page} has no button {key}"
        await self.rerun(button.fragment, WidgetState(id=button.proto.id, trigger_value=True))

    async def join_poll(self, token: str) -> None:
        """What ui/classroom/voter.js does."""
        voter = self.first("bidi_component", "voter")
        assert voter, f"{self.query} is no open room"
        state = WidgetState(id=voter.proto.id, json_value=json.dumps({"token": token}))
        self.states[state.id] = state
        await self.rerun()

    async def go_to(self, query: str) -> None:
        """As Back does: the whole page again, with every control set from the address."""
        self.query, self.states, self.widgets = query, {}, {}
        await self.rerun(from_history=True)

    async def type_into(self, key: str, text: str) -> None:
        box = self.first("text_area", key)
        assert box, f"{self.page} has no box {key}"
        self.states[box.proto.id] = WidgetState(id=box.proto.id, string_value=text)
        await self.rerun(box.fragment)

    async def download(self, label: str) -> None:
        """Have the server make the file."""
        buttons = (w.proto for w in self.widgets.values() if w.kind == "download_button")
        request = BackMsg()
        operation = request.backend_operation_request
        operation.request_id, operation.session_id = label, self.session_id
        operation.deferred_file.file_id = next(
            b for b in buttons if b.label == label
        ).deferred_file_id
        await self.socket.send(request.SerializeToString())
        while not (reply := await self.receive()).HasField("backend_operation_response"):
            pass
        assert reply.backend_operation_response.deferred_file.url, reply

    async def refresh(self) -> None:
        assert self.refreshing
        await asyncio.sleep(self.refreshing.interval)
        await self.rerun(self.refreshing.fragment_id)

    async def upload(self, name: str, content: bytes) -> None:
        await self.send_file(name, content)
        await self.hand_over_files()

    async def hand_over_files(self) -> None:
        box = self.first("file_uploader")
        assert box
        await self.rerun(box.fragment)
        del self.widgets[box.proto.id], self.states[box.proto.id]  # an empty box has replaced it

    async def send_file(self, name: str, content: bytes) -> None:
        box = self.first("file_uploader")
        assert box, f"{self.page} takes no file"
        request = BackMsg()
        request.file_urls_request.session_id = self.session_id
        request.file_urls_request.file_names.append(name)
        await self.socket.send(request.SerializeToString())
        while not (urls := (await self.receive()).file_urls_response.file_urls):
            pass

        def put() -> None:
            with requests.Session() as browser:
                browser.cookies.update(self.cookies)
                browser.get(f"{self.url}/_stcore/health")  # sets the cookie that an upload echoes
                token = {"X-Xsrftoken": str(browser.cookies["_streamlit_xsrf"])}
                files = {"file": (name, content)}
                browser.put(
                    self.url + urls[0].upload_url, files=files, headers=token
                ).raise_for_status()

        await asyncio.to_thread(put)
        state = self.states.setdefault(box.proto.id, WidgetState(id=box.proto.id))
        state.file_uploader_state_value.uploaded_file_info.add(
            name=name, size=len(content), file_id=urls[0].file_id, file_urls=urls[0]
        )
