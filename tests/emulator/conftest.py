from collections.abc import Iterator
from typing import Any

import pytest
import requests

from tffs.testing.emulator import GcsEmulator


class EmulatorSession(requests.Session):
    """Plain HTTP to the emulator. A relative path starts at the JSON API's bucket `b`."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url
        self.trust_env = False
        self.headers["Accept-Encoding"] = "identity"

    def request(self, method: Any, url: Any, *args: Any, **options: Any) -> requests.Response:
        if not url.startswith(self.url):
            url = self.url + (url if url.startswith("/") else f"/storage/v1/b/b/{url}")
        options = {"timeout": 10, **options, "allow_redirects": False}
        return super().request(method, url, *args, **options)


@pytest.fixture(scope="session")
def shared_emulator() -> Iterator[GcsEmulator]:
    with GcsEmulator() as emulator:
        yield emulator


@pytest.fixture
def gcs(shared_emulator: GcsEmulator, monkeypatch: pytest.MonkeyPatch) -> GcsEmulator:
    """An emulator with one empty bucket, `b`."""
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    shared_emulator.reset()
    shared_emulator.create_bucket("b")
    return shared_emulator


@pytest.fixture
def api(gcs: GcsEmulator) -> Iterator[requests.Session]:
    with EmulatorSession(gcs.url) as session:
        yield session
