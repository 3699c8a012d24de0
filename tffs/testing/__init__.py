"""For tests: a strict GCS emulator, and a conformance suite for plugins (extra `testing`)."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from tffs.errors import needs_extra
from tffs.testing.emulator import Fault, GcsEmulator

__all__ = ["Fault", "GcsEmulator", "PluginConformance"]

if TYPE_CHECKING:
    from tffs.testing.conformance import PluginConformance
else:
    # The suite needs pytest, and the emulator's process, which imports this package, does not.
    def __getattr__(name: str) -> object:
        if name != "PluginConformance":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if find_spec("pytest") is None:
            raise ModuleNotFoundError(needs_extra(name, "pytest", "testing"), name="pytest")
        from tffs.testing.conformance import PluginConformance

        return PluginConformance
