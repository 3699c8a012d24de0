"""The class that a plugin's author subclasses."""

from collections.abc import Iterator, Mapping
from typing import Any

import pytest

from tffs.testing.conformance.bulk import BulkChecks
from tffs.testing.conformance.defaults import DefaultChecks
from tffs.testing.conformance.folders import FolderChecks
from tffs.testing.conformance.reading import ReadingChecks
from tffs.testing.conformance.subject import Put, Subject
from tffs.testing.conformance.writing import WritingChecks


class PluginConformance(ReadingChecks, WritingChecks, FolderChecks, BulkChecks, DefaultChecks):
    """Subclass it as `TestSomething`, with a fixture `root`: the URL of a fresh, empty folder.

    A check is skipped only if it needs an op that the plugin leaves out.
    """

    @pytest.fixture
    def options(self) -> Mapping[str, Any]:
        """Override it to give the plugin's `init` some options."""
        return {}

    @pytest.fixture
    def put(self) -> Put | None:
        """A read-only plugin overrides it, to give `put(name, data)`.

        That stores a file at `root/name`, creating or implying the folders in `name`.
        """
        return None

    @pytest.fixture
    def subject(self, root: str, options: Mapping[str, Any], put: Put | None) -> Iterator[Subject]:
        subject = Subject(root, options, put)
        yield subject
        subject.close()
