"""Prints a `PYTHONPATH` under which tffs serves the given schemes in every Python process."""

import os
import sys

from tffs import errors
from tffs.fsspec.protocols import takeover_folder

try:
    print(os.pathsep.join(map(takeover_folder, sys.argv[1:] or ["gs"])))
except errors.InvalidArgumentError as error:
    sys.exit(str(error))
