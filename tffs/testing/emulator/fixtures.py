"""The pytest plugin that provides `gcs_emulator`."""

from __future__ import annotations

from collections.abc import Iterator

import pytest

from .handle import GcsEmulator


@pytest.fixture(scope="session")
def gcs_emulator_session() -> Iterator[GcsEmulator]:
    """The one server behind `gcs_emulator`."""
    with GcsEmulator() as emulator:
        yield emulator


@pytest.fixture
def gcs_emulator(gcs_emulator_session: GcsEmulator, monkeypatch: pytest.MonkeyPatch) -> GcsEmulator:
    """A Google Cloud Storage emulator with no buckets, which STORAGE_EMULATOR_HOST points to."""
    gcs_emulator_session.start().reset()
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gcs_emulator_session.url)
    return gcs_emulator_session
