"""Two ways to run a command line: in this process, which is quick, and as a real one."""

import io
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import tffs
from tffs.cli.app import run


class Result(NamedTuple):
    status: int
    data: bytes
    err: str

    @property
    def lines(self):
        return os.fsdecode(self.data).splitlines()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capfdbinary, monkeypatch):
    """`cli("cp", "a", "b")`, which must end with `status`."""

    def call(*arguments, stdin=b"", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capfdbinary.readouterr()
        ended = run(list(arguments))
        out, err = capfdbinary.readouterr()
        assert ended == status, err.decode()
        return Result(ended, out, err.decode())

    return call


@pytest.fixture(scope="session")
def bytecode(tmp_path_factory):
    """Spares each process the compiling, even where writing beside the sources is forbidden."""
    return {
        "PYTHONPYCACHEPREFIX": str(tmp_path_factory.mktemp("bytecode")),
        "PYTHONDONTWRITEBYTECODE": "",
    }


@pytest.fixture
def spawn(bytecode):
    """Starts `python -m tffs`, by default with pipes. It is killed when the test ends."""
    started = []

    def start(*arguments, env=None, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-m", "tffs", *arguments]
        environment = os.environ | bytecode | (env or {})
        started.append(subprocess.Popen(command, env=environment, **pipes | streams))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def process(spawn):
    """Like `cli`, as a process of its own."""

    def call(*arguments, stdin=b"", status=0, env=None):
        child = spawn(*arguments, env=env)
        out, err = child.communicate(stdin)
        assert child.returncode == status, err.decode()
        return Result(status, out, err.decode())

    return call


@pytest.fixture
def make():
    """`make(folder, "a", "d/b")` writes files that hold their own names."""

    def write(folder, *names):
        for name in names:
            url = f"{folder}/{name}"
            if "://" not in url:
                Path(url).parent.mkdir(parents=True, exist_ok=True)
            elif url.startswith("ram:"):
                tffs.makedirs(url.rpartition("/")[0])
            tffs.write_bytes(url, os.fsencode(name))

    return write


@pytest.fixture
def tree():
    """`tree(folder)` gives the text of each file below it, by relative name."""

    def read(folder):
        found = tffs.scan(folder, recursive=True) if tffs.exists(folder) else ()
        return {url[len(folder) + 1 :]: os.fsdecode(tffs.read_bytes(url)) for url, _ in found}

    return read


@pytest.fixture
def place(request, tmp_path):
    """`place("gs")` gives an empty folder's URL on that scheme."""

    def find(scheme):
        name = os.urandom(4).hex()
        if scheme == "gs":
            request.getfixturevalue("gcs")
            return f"gs://b/{name}"
        if scheme == "s3":
            return f"s3://{request.getfixturevalue('s3')}/{name}"
        url = f"ram://{name}" if scheme == "ram" else str(tmp_path / name)
        tffs.makedirs(url)
        request.addfinalizer(lambda: tffs.remove(url, recursive=True, missing_ok=True))
        return url

    return find
