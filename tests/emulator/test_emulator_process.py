import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
import requests
import trustme

from tffs.testing.emulator import EmulatorError, GcsEmulator

IMPORT = "import os, sys; from tffs.testing.emulator import *"


def python(program: str) -> str:
    command = [sys.executable, "-c", f"{IMPORT}\n{program}"]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def port_of(url: str) -> int:
    return int(url.rpartition(":")[2])


def listening(url: str) -> bool:
    with socket.socket() as link:
        return link.connect_ex(("127.0.0.1", port_of(url))) == 0


def get(url: str) -> bytes:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        return bytes(reply.read())


def test_server_ends_with_the_block() -> None:
    with GcsEmulator() as gcs:
        url = gcs.url
        assert listening(url)
    assert not listening(url)
    with pytest.raises(EmulatorError, match="not running"):
        gcs.stats()


def test_server_ends_with_its_parent() -> None:
    url = python("gcs = GcsEmulator().start(); print(gcs.url, flush=True); os._exit(0)")
    deadline = time.monotonic() + 10
    while listening(url):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_server_survives_a_forked_child() -> None:
    program = """
with GcsEmulator() as gcs:
    gcs.create_bucket("b")
    if os.fork() == 0:
        gcs.put("b", "from-child")
        sys.exit()
    os.wait()
    print(*gcs.names("b"))
"""
    assert python(program) == "from-child"


def test_taken_port(gcs: GcsEmulator) -> None:
    with pytest.raises(EmulatorError, match="cannot listen on port"):
        GcsEmulator(port=port_of(gcs.url)).start()


def test_control_call_names_its_failure(gcs: GcsEmulator) -> None:
    with pytest.raises(EmulatorError, match="No such object: b/absent"):
        gcs.get("b", "absent")


def test_malformed_http_is_answered(gcs: GcsEmulator) -> None:
    with socket.create_connection(("127.0.0.1", port_of(gcs.url))) as link:
        link.sendall(b"not HTTP\r\n\r\n")
        assert link.recv(12) == b"HTTP/1.1 400"


def test_log_is_bounded() -> None:
    with GcsEmulator(log_size=2) as gcs:
        for number in range(3):
            get(f"{gcs.url}/storage/v1/b?prefix={number}")
        assert [entry.target[-1] for entry in gcs.requests()] == ["1", "2"]


def test_tls(tmp_path: Path) -> None:
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    with GcsEmulator(certificate=tmp_path / "pem") as gcs, requests.Session() as session:
        session.trust_env, session.verify = False, str(tmp_path / "ca.pem")
        gcs.create_bucket("b")
        gcs.put("b", "k", b"x")
        assert gcs.url.startswith("https:")
        assert session.get(f"{gcs.url}/b/k").content == b"x"


def test_serve_runs_until_interrupted() -> None:
    program = f"""{IMPORT}
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    serve(0, ["demo"], lambda url: print(url, flush=True))
except KeyboardInterrupt:
    sys.exit(7)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            assert b'"demo"' in get(server.stdout.readline().decode().strip() + "/storage/v1/b")
            server.send_signal(signal.SIGINT)
            assert server.wait(10) == 7
        finally:
            server.kill()


def test_missing_library_matters_only_at_start() -> None:
    program = """
import tffs.testing.emulator.fixtures
assert not {"httptools", "uvloop"} & sys.modules.keys()
sys.modules["httptools"] = None
try:
    GcsEmulator().start()
except EmulatorError as error:
    print(error)
"""
    assert "needs httptools" in python(program)


def test_fixture_resets_one_server(tmp_path: Path) -> None:
    (tmp_path / "test_user.py").write_text("""
import os, pytest
urls = set()

@pytest.mark.parametrize("turn", [1, 2])
def test_user(gcs_emulator, turn):
    gcs_emulator.create_bucket("b")
    urls.add(os.environ["STORAGE_EMULATOR_HOST"])
    assert urls == {gcs_emulator.url}
""")
    command = [sys.executable, "-m", "pytest", "-p", "tffs.testing.emulator.fixtures"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "2 passed" in run.stdout
