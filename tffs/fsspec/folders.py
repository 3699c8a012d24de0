"""Folders that were asked for on a flat store, where only their files can make them real."""

_MOST = 10_000


class PromisedFolders:
    """Each is remembered until something is written below it, or it is removed.

    Libraries make a folder before every write, so a marker for each would litter the bucket; but
    some then expect to find the folder there. Threads share this, so each step is one dict call.
    """

    def __init__(self) -> None:
        self._names: dict[str, None] = {}

    def add(self, name: str) -> None:
        self._names[name.rstrip("/") + "/"] = None
        if len(self._names) > _MOST:
            for oldest in list(self._names)[: _MOST // 10]:
                self._names.pop(oldest, None)

    def __contains__(self, name: str) -> bool:
        return bool(self._from(name))

    def children(self, name: str) -> set[str]:
        """The bare names of the folders directly within `name`."""
        skip = len(name.rstrip("/")) + 1
        return {below[skip:].partition("/")[0] for below in self._from(name)} - {""}

    def written(self, name: str) -> None:
        """From here on, the store speaks for the folders on the way to `name`."""
        while name and self._names:
            self._names.pop(name + "/", None)
            name = name.rpartition("/")[0]

    def remove(self, name: str) -> bool:
        """Forget the folder and those below it, and say if there were any."""
        for below in (found := self._from(name)):
            self._names.pop(below, None)
        return bool(found)

    def _from(self, name: str) -> list[str]:
        folder = name.rstrip("/") + "/"
        return [below for below in list(self._names) if below.startswith(folder)]
