"""Copying and renaming. The target is always the new name itself, never a folder to go into."""

from typing import Any

from tffs import errors
from tffs.dispatch import Filesystem
from tffs.gfile.locating import locate, locate_name
from tffs.plugin import urls
from tffs.plugin.urls import PathLike


def copy(src: PathLike, dst: PathLike, overwrite: bool = False) -> None:
    """Copy a file between any two schemes, whole or not at all."""
    (source_fs, source), (fs, target) = locate(src), locate(dst)
    if not overwrite:
        refuse_existing(fs, target)
    elif fs.plugin.flat_keys:
        _refuse_folder(fs, target)
    if source_fs is not fs:
        from tffs.client import Client

        _require_parent(fs, target)
        Client().copy([source], [target], overwrite=overwrite)
    elif overwrite and (fs.plugin.flat_keys or fs.exists(target)):
        fs.copy_file(source, target)
    elif overwrite:  # What is absent is not the source, and resolving both names is slow.
        fs.copy_distinct(source, target)
    else:
        slot = "copy_file" if fs.binding.has("copy_file") else "new_writable_file"
        fs.copy_distinct(source, target, **exclusively(fs, slot))


def rename(src: PathLike, dst: PathLike, overwrite: bool = False) -> None:
    """Rename a file or folder within one scheme. A folder may replace only an empty folder."""
    (source_fs, source), (fs, target) = locate(src), locate(dst)
    if source_fs is not fs:
        raise errors.UnimplementedError(
            f"cannot rename {source} to {target}, on another scheme; tffs.move() can"
        )
    if target.endswith("/") and fs.is_directory(source):
        target = urls.bare(target)
    if not overwrite:
        refuse_existing(fs, target)
    elif not fs.plugin.flat_keys:
        _refuse_link_onto_its_file(fs, source, target)
    options = {} if overwrite else exclusively(fs, "rename_file")
    if not (_renames_in_one_step(fs) and fs.rename_natively(source, target, **options)):
        _move(fs, source, target, overwrite)


def has_atomic_move(path: PathLike) -> bool:
    """Whether `rename` there, of a folder too, is one step."""
    return _renames_in_one_step(locate_name(path)[0])


def refuse_existing(fs: Filesystem, url: str) -> None:
    try:
        found = fs.exists(url)
    except errors.PermissionDeniedError:
        if not exclusively(fs, "new_writable_file"):
            raise
        return  # One who may only create cannot look, and the write itself will refuse.
    if found:
        raise errors.AlreadyExistsError(f"{url} already exists; overwrite=True replaces it")


def exclusively(fs: Filesystem, slot: str) -> dict[str, Any]:
    """The option that closes the race with another creator, where the op has it."""
    return {"exclusive": True} if fs.binding.takes(slot, "exclusive") else {}


def _renames_in_one_step(fs: Filesystem) -> bool:
    return fs.binding.has("rename_file") and not fs.plugin.flat_keys


def _move(fs: Filesystem, source: str, target: str, overwrite: bool) -> None:
    """What rename(2) would check, and then a transfer."""
    from tffs.client import Client

    is_folder = fs.stat(source).is_directory
    if fs.real_name(urls.bare(source)) == fs.real_name(urls.bare(target)):
        return
    _require_parent(fs, target)
    if overwrite and not is_folder:
        _refuse_folder(fs, target)
    elif overwrite and (found := fs.find(urls.bare(target))):
        if not found.is_directory:
            raise errors.NotDirectoryError(f"{target} is a file, not a folder")
        if fs.get_children(target):
            raise errors.FailedPreconditionError(f"{target}: the folder is not empty")
    Client().move([source], [target], overwrite=overwrite)


def _refuse_link_onto_its_file(fs: Filesystem, source: str, target: str) -> None:
    """The rename would replace the data with a link to itself."""
    link = fs.find(source)
    if link and link.is_link and fs.real_name(source) == fs.real_name(target):
        found = fs.find(target)
        if found and not found.is_link:
            raise errors.FailedPreconditionError(
                f"{source} is a link to {target}, which would be lost"
            )


def _refuse_folder(fs: Filesystem, url: str) -> None:
    try:
        is_folder = fs.is_directory(urls.as_folder(url))
    except errors.PermissionDeniedError:
        return  # Listing is more than the write needs.
    if is_folder:
        raise errors.IsDirectoryError(f"{url} is a folder; name the new file in full")


def _require_parent(fs: Filesystem, url: str) -> None:
    """A transfer would create it."""
    parent = urls.parent(url)
    if parent and not fs.plugin.implicit_folders and not fs.is_directory(parent):
        raise errors.NotFoundError(f"{url}: its folder does not exist; makedirs() creates it")
