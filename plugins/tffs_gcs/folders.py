"""The real folders of a hierarchical bucket."""

import asyncio
import contextlib
from functools import partial
from typing import Any

from tffs import errors
from tffs.kit.http import quote
from tffs.kit.retry import Retry
from tffs.kit.store import Location
from tffs.kit.store.contract import RealFolders
from tffs_gcs.api import Api


class GcsFolders(RealFolders):
    def __init__(self, api: Api, retry: Retry) -> None:
        self._api, self._retry = api, retry

    async def exists(self, at: Location) -> bool:
        try:
            await self._api.call("GET", self._url(at), at, {})
        except errors.NotFoundError:
            return False
        return True

    async def create(self, at: Location) -> None:
        url = self._api.bucket_url(at) + "/folders"
        try:
            await self._api.call("POST", url, at, {"recursive": "true"}, {"name": at.key})
        except errors.FailedPreconditionError:
            if not await self.exists(at):
                raise

    async def delete(self, at: Location) -> None:
        await self._api.call("DELETE", self._url(at), at, {})

    async def below(self, at: Location) -> list[str]:
        url = self._api.bucket_url(at) + "/folders"
        names = await self._api.names(url, at, {"prefix": at.key or None})
        return [name[len(at.key) :] for name in names if name.startswith(at.key)]

    async def rename(self, source: Location, target: Location) -> None:
        if parent := target.key[: target.key.rfind("/", 0, -1) + 1]:
            await self._retry(partial(self.create, target.with_key(parent)))
        operation = await self._retry(partial(self._start_rename, source, target))
        pause = 0.05
        while not operation.get("done"):
            await asyncio.sleep(pause := min(pause * 1.5, 2))
            name = quote(operation["name"].rpartition("/")[2])
            url = f"{self._api.bucket_url(source)}/operations/{name}"
            operation = await self._retry(partial(self._api.call, "GET", url, source, {}))
        if failure := operation.get("error"):
            raise errors.AbortedError(f"{source} was not renamed: {failure.get('message')}")

    async def _start_rename(self, source: Location, target: Location) -> Any:
        url = f"{self._url(source)}/renameTo/folders/{quote(target.key)}"
        try:
            return await self._api.call("POST", url, source, {}, slow=True)
        except (errors.NotFoundError, errors.FailedPreconditionError):
            # The target was free and the source there; if they have swapped, a reply was lost.
            with contextlib.suppress(errors.PermissionDeniedError):
                if await self.exists(target) and not await self.exists(source):
                    return {"done": True}
            raise

    def _url(self, at: Location) -> str:
        return f"{self._api.bucket_url(at)}/folders/{quote(at.key)}"
