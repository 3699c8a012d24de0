"""`gs://`: Google Cloud Storage."""

from tffs.kit.store import object_store_plugin
from tffs_gcs.store import GcsStore

plugin = object_store_plugin(("gs", "gcs"), GcsStore, GcsStore)
