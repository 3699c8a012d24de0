"""`s3://`: Amazon S3, and the services that imitate it."""

from tffs.kit.store import object_store_plugin
from tffs_s3.store import S3Store

plugin = object_store_plugin(("s3",), S3Store, S3Store)
