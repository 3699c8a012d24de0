"""The HTTP engine: libcurl on the event loop, with adaptive concurrency and hedged reads."""

from tffs.kit.http.client import HttpClient
from tffs.kit.http.messages import Request, Response, error_for, quote

__all__ = ["HttpClient", "Request", "Response", "error_for", "quote"]
