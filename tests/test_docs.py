"""The examples in the manual run: each page's `python` blocks in order, and its `sh` blocks."""

import os
import re
import subprocess
import sys
from pathlib import Path

import boto3
import pytest

PROJECT = Path(__file__).parent.parent
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def examples(language):
    fence = re.compile(rf"^```{language}\n(.*?)^```$", re.DOTALL | re.MULTILINE)
    found = {page.name: "\n".join(fence.findall(page.read_text())) for page in PAGES}
    return [pytest.param(code, id=name) for name, code in found.items() if code]


@pytest.fixture
def run(gcs_emulator, s3, moto_url, tmp_path):
    gcs_emulator.create_bucket("bucket")
    bucket = boto3.resource("s3", endpoint_url=moto_url).Bucket("bucket")
    bucket.create()
    bucket.objects.delete()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(*command):
        options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, **options)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


@pytest.mark.parametrize("code", examples("python"))
def test_python_examples(run, code, tmp_path):
    (tmp_path / "example.py").write_text(code)
    run(sys.executable, "example.py")
    if re.search(r"^(def test_|class Test)", code, re.MULTILINE):
        run(
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            "--basetemp=tmp",
            "example.py",
        )


@pytest.mark.parametrize("code", examples("sh"))
def test_shell_examples(run, code):
    run("bash", "-euo", "pipefail", "-c", code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
