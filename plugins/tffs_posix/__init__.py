"""Plain paths and `file://`."""

from tffs.plugin import (
    FilesystemOps,
    Plugin,
    RandomAccessFileOps,
    ReadOnlyMemoryRegionOps,
    WritableFileOps,
)
from tffs_posix import copying, paths, reading, writing
from tffs_posix.reading import OpenFile
from tffs_posix.writing import Draft

plugin = Plugin(
    schemes=("file",),
    filesystem=FilesystemOps(
        init=paths.init,
        cleanup=lambda state: None,
        translate_name=paths.translate_name,
        real_name=paths.real_name,
        new_random_access_file=lambda state, path: OpenFile(path),
        new_read_only_memory_region_from_file=reading.map_file,
        new_writable_file=writing.new_writable_file,
        new_appendable_file=writing.new_appendable_file,
        remove_abandoned_writes=writing.remove_abandoned_writes,
        stat=paths.stat,
        path_exists=paths.path_exists,
        get_children=paths.get_children,
        scan=paths.scan,
        create_dir=paths.create_dir,
        delete_file=paths.delete_file,
        delete_dir=paths.delete_dir,
        delete_recursively=paths.delete_recursively,
        rename_file=paths.rename_file,
        copy_file=copying.copy_file,
    ),
    random_access_file=RandomAccessFileOps(
        read=OpenFile.read, read_into=OpenFile.read_into, stat=OpenFile.stat, cleanup=OpenFile.close
    ),
    writable_file=WritableFileOps(
        append=Draft.append,
        tell=Draft.tell,
        sync=Draft.sync,
        close=Draft.commit,
        cleanup=Draft.cleanup,
    ),
    # A map is undone when its last view is dropped.
    read_only_memory_region=ReadOnlyMemoryRegionOps(
        data=lambda region: region, length=len, cleanup=lambda region: None
    ),
    threads=16,
)
