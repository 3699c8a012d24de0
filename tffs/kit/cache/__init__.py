"""Reading a remote file through a block cache, with read-ahead. Knows nothing of HTTP."""

from tffs.kit.cache.blocks import Fetcher, block_cache
from tffs.kit.cache.file import CachedFile

__all__ = ["CachedFile", "Fetcher", "block_cache"]
