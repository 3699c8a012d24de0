"""The names of `tf.compat.v1.gfile`, whose parameters have other names too."""

from collections.abc import Iterable, Iterator

from tffs.gfile import moving, paths
from tffs.gfile.file import GFile
from tffs.plugin.urls import PathLike

Open = FastGFile = GFile


def Copy(oldpath: PathLike, newpath: PathLike, overwrite: bool = False) -> None:
    moving.copy(oldpath, newpath, overwrite)


def DeleteRecursively(dirname: PathLike) -> None:
    paths.rmtree(dirname)


def Exists(filename: PathLike) -> bool:
    return paths.exists(filename)


def Glob(filename: PathLike | Iterable[PathLike]) -> list[str]:
    return paths.glob(filename)


def IsDirectory(dirname: PathLike) -> bool:
    return paths.isdir(dirname)


def ListDirectory(dirname: PathLike) -> list[str]:
    return paths.listdir(dirname)


def MakeDirs(dirname: PathLike) -> None:
    paths.makedirs(dirname)


def MkDir(dirname: PathLike) -> None:
    paths.mkdir(dirname)


def Remove(filename: PathLike) -> None:
    paths.remove(filename)


def Rename(oldname: PathLike, newname: PathLike, overwrite: bool = False) -> None:
    moving.rename(oldname, newname, overwrite)


def Stat(filename: PathLike) -> paths.FileStatistics:
    return paths.stat(filename)


def Walk(top: PathLike, in_order: bool = True) -> Iterator[paths.Level]:
    return paths.walk(top, in_order)
