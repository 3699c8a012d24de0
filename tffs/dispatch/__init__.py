"""Finds the plugin for a URL, calls its ops, and supplies the ones that it leaves out."""

from tffs.dispatch.handles import Reader, Writer
from tffs.dispatch.operations import Filesystem
from tffs.dispatch.registry import filesystem, register, resolve

__all__ = ["Filesystem", "Reader", "Writer", "filesystem", "register", "resolve"]
