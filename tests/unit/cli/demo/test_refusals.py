"""What keeps `hubslice demo` from starting."""

import signal
import socket

import pytest
from typer.testing import CliRunner

from hubslice_cli import main
from hubslice_cli.demo.directory import claimed


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Runs a demo that must not start, and returns its message."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # pytest keeps its own handlers

    def run(*args):
        result = CliRunner().invoke(main.app, ["demo", "--dir", str(tmp_path), *map(str, args)])
        assert isinstance(result.exception, SystemExit)
        assert result.exit_code == 1
        return result.output

    return run


def test_a_busy_port_is_named(refusal):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert f"Port {port} is already in use" in refusal("--port", port)


def test_a_second_demo_leaves_the_first_ones_folder_alone(refusal, tmp_path):
    with claimed(tmp_path):
        (tmp_path / "demo.json").touch()
        assert f"Another demo is running in {tmp_path}" in refusal()
    assert (tmp_path / "demo.json").exists()


def test_someone_elses_files_are_not_overwritten(refusal, tmp_path):
    (tmp_path / "control-plane").mkdir()
    assert "holds 'control-plane', which the demo did not make" in refusal()


def test_a_bad_catalog_is_refused_before_anything_starts(refusal, tmp_path):
    catalog = tmp_path / "catalog.yaml"
    catalog.write_text("templates: {small: {cpus: 1}}")
    assert "cpus" in refusal("--catalog", catalog)
    assert not (tmp_path / "control-plane").exists()


def test_a_missing_extra_is_named(refusal, monkeypatch):
    monkeypatch.setattr(main, "find_spec", lambda module: module != "rattler")
    assert 'rattler.\nInstall HubSlice with its "demo" extra' in refusal()
