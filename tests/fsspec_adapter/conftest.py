import fsspec
import pytest

import tffs.fsspec
from tffs.plugin import urls


@pytest.fixture(autouse=True)
def fresh_instances():
    """fsspec shares instances, which remember their endpoint and the folders asked for."""
    yield
    tffs.fsspec.uninstall()
    for name in tffs.fsspec.__all__:
        if name.endswith("FileSystem"):
            getattr(tffs.fsspec, name).clear_instance_cache()


@pytest.fixture
def place(root):
    """A filesystem and an empty folder on it, for each built-in plugin in turn."""
    scheme, path = urls.split(root)
    return fsspec.filesystem(f"tffs+{scheme}"), path


@pytest.fixture
def fs(gcs):
    """On the strict emulator, which has an empty bucket `b`."""
    return fsspec.filesystem("tffs+gs")
