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
def gcs_emulator(
    gcs_emulator_session: GcsEmulator, monkeypatch: pytest.MonkeyPatch
) -> Iterator[GcsEmulator]:
    """A Google Cloud Storage emulator with no buckets, which STORAGE_EMULATOR_HOST points to."""
    from tffs.dispatch.registry import forget_filesystems

    gcs_emulator_session.start().reset()
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gcs_emulator_session.url)
    # A shared filesystem made earlier would go on talking to the real service.
    forget_filesystems()
    yield gcs_emulator_session
    forget_filesystems()
