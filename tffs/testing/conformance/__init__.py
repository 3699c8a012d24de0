"""The contracts of `tffs.plugin.tables`, as a pytest suite."""

import pytest

# Before the imports, so that a failed check shows its values.
pytest.register_assert_rewrite(
    *(f"{__name__}.{name}" for name in ("bulk", "defaults", "folders", "reading", "writing"))
)

from tffs.testing.conformance.suite import PluginConformance  # noqa: E402

__all__ = ["PluginConformance"]
