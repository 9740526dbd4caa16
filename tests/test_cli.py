import runpy
import socket
import sys

import pytest

import cli


@pytest.mark.parametrize(
    ("arguments", "address"), [([], "localhost"), (["--host", "127.0.0.1"], "127.0.0.1")]
)
def test_the_app_listens_on_this_computer_unless_told(monkeypatch, capsys, arguments, address):
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(runpy, "run_module", lambda *_, **__: None)
    assert cli.main(arguments) == 0
    assert sys.argv[-2:] == ["--server.address", address]
    assert ("To serve a room" in capsys.readouterr().out) == (not arguments)


def test_a_port_that_cannot_be_used_gets_a_message(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for port in (taken.getsockname()[1], 99999):
            assert cli.main(["--port", str(port)]) == 1
            assert "Cannot listen on localhost" in capsys.readouterr().err
