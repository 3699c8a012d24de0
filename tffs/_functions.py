"""The top-level functions: the methods of the client that uses the shared filesystems."""

from tffs.client import Client as Client
from tffs.client import filesystem as filesystem
from tffs.dispatch import register as register
from tffs.plugin import Plugin as Plugin
from tffs.plugin import Stat as Stat

_shared = Client()

copy = _shared.copy
exists = _shared.exists
glob = _shared.glob
listdir = _shared.listdir
makedirs = _shared.makedirs
mmap = _shared.mmap
move = _shared.move
open = _shared.open
read_bytes = _shared.read_bytes
read_many = _shared.read_many
remove = _shared.remove
scan = _shared.scan
stat = _shared.stat
sync = _shared.sync
walk = _shared.walk
write_bytes = _shared.write_bytes
