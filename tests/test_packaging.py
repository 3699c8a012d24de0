"""tffs and the example plugin work once installed, away from the checkout.

No index is reached: a clean environment borrows from this one the dependencies that the
installed packages declare, and nothing else.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from uv import find_uv_bin

CHECKOUT = Path(__file__).parent.parent
PACKAGES = ("tffs", "tffs_posix", "tffs_memory", "tffs_gcs", "tffs_s3")
ROUND_TRIP = """
import sys, fsspec, tffs
assert tffs.__file__.startswith(sys.prefix), tffs.__file__
tffs.write_bytes("first", b"installed")
tffs.copy("first", "ram://k")
tffs.copy("ram://k", "gs://b/k")
with fsspec.open("tffs+gs://b/k") as file:
    assert file.read() == b"installed"
"""


def run(*command, cwd):
    hidden = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTEST_", "VIRTUAL_ENV", "GIT_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(hidden)}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*words, cwd):
    return run(find_uv_bin(), "--no-cache", "--no-config", *words, "--no-index", cwd=cwd)


def build(project, output):
    """uv makes the sdist, and then the wheel from that."""
    uv("build", "--no-build-isolation", "--python", sys.executable, "-o", output, cwd=project)
    return next(output.glob("*.whl"))


class Environment:
    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder, self.bin = folder, folder / "bin"
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        self._borrowed = set()

    def install(self, *what):
        flags = ("--no-deps", "--no-build-isolation", "--python", self.bin / "python")
        uv("pip", "install", *flags, *what, cwd=self.folder)

    def borrow(self, requirements, extra=""):
        for needed in map(Requirement, requirements or ()):
            wanted = needed.marker is None or needed.marker.evaluate({"extra": extra})
            if wanted and str(needed) not in self._borrowed:
                self._borrowed.add(str(needed))
                found = metadata.distribution(needed.name)
                assert needed.specifier.contains(found.version, prereleases=True), needed
                self._link(found)
                for its_extra in ("", *needed.extras):
                    self.borrow(found.requires, its_extra)

    def borrow_for_tffs(self, extra=""):
        (tffs,) = metadata.distributions(name="tffs-io", path=[str(self.site)])
        self.borrow(tffs.requires, extra)

    def _link(self, distribution):
        # File by file, since several distributions share the `google` folder.
        for file in distribution.files:
            link = self.site / file
            if file.parts[0] != ".." and not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(file.locate())


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build(CHECKOUT, tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """An environment with tffs, with no extras, and with the example plugin."""
    example = build(CHECKOUT / "examples/tffs-sqlite", tmp_path_factory.mktemp("dist"))
    environment = Environment(tmp_path_factory.mktemp("venv"))
    environment.install(wheel, example)
    environment.borrow_for_tffs()
    return environment


def test_wheel_holds_every_package_with_its_types_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == set(PACKAGES)
    assert {f"{package}/py.typed" for package in PACKAGES} <= set(names)
    assert any(name.endswith("licenses/LICENSE") for name in names)


def test_wheel_works_outside_the_checkout(installed, gcs, tmp_path):
    run(installed.bin / "python", "-c", ROUND_TRIP, cwd=tmp_path)
    assert run(installed.bin / "tffs", "cat", "gs://b/k", cwd=tmp_path) == "installed"


def test_missing_extra_is_named(installed, tmp_path):
    script = "import tffs\ntry: tffs.exists('s3://b/k')\nexcept OSError as error: print(error)"
    assert "[s3]" in run(installed.bin / "python", "-c", script, cwd=tmp_path)


def test_example_plugin_serves_python_fsspec_and_the_shell(installed, tmp_path):
    python, tffs = installed.bin / "python", installed.bin / "tffs"
    run(python, "-c", "import tffs; tffs.write_bytes('sqlite://n.db/a/one', b'1')", cwd=tmp_path)
    script = """
import fsspec, tffs.fsspec
with fsspec.open("tffs+sqlite://n.db/a/two", "wb") as file:
    file.write(fsspec.filesystem("tffs+sqlite").cat_file("n.db/a/one") + b"2")
"""
    run(python, "-c", script, cwd=tmp_path)
    run(tffs, "cp", "-r", "sqlite://n.db/a", "out", cwd=tmp_path)
    found = {file.name: file.read_text() for file in (tmp_path / "out").iterdir()}
    assert found == {"one": "1", "two": "12"}


def test_git_url_installs_and_its_suite_passes_the_example_plugin(gcs, tmp_path):
    # A repository of the files as they are now, so that uncommitted work is what is tested.
    repository, example = tmp_path / "repository", tmp_path / "example"
    for name in ("tffs", "plugins"):
        shutil.copytree(CHECKOUT / name, repository / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, repository)
    shutil.copytree(CHECKOUT / "examples/tffs-sqlite", example)
    git = ("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=0")
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *words, cwd=repository)

    environment = Environment(tmp_path / "venv")
    environment.borrow(["hatchling"])
    environment.install(f"git+{repository.as_uri()}", example)
    environment.borrow_for_tffs("testing")
    run(environment.bin / "python", "-c", ROUND_TRIP, cwd=tmp_path)
    flags = ("-q", f"--basetemp={tmp_path / 'inner'}")
    assert " passed" in run(environment.bin / "python", "-m", "pytest", *flags, cwd=example)
