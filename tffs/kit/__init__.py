"""Parts to build plugins from: the event loop, HTTP, retries, the block cache, object stores."""
