"""Everything that object stores have in common. A store supplies only single requests."""

from tffs.kit.store.contract import (
    ABSENT,
    Download,
    Listing,
    Location,
    ObjectStore,
    Page,
    Part,
    Upload,
    WriteSpec,
)
from tffs.kit.store.tables import object_store_plugin

__all__ = [
    "ABSENT",
    "Download",
    "Listing",
    "Location",
    "ObjectStore",
    "Page",
    "Part",
    "Upload",
    "WriteSpec",
    "object_store_plugin",
]
