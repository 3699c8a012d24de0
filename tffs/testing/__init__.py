"""For tests: a strict GCS emulator, and a conformance suite for plugins (extra `testing`)."""

from tffs.testing.emulator import Fault, GcsEmulator

__all__ = ["Fault", "GcsEmulator"]
