"""One page of a bucket's objects, or of their versions; and the buckets themselves."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from operator import itemgetter
from urllib.parse import unquote_plus

from tffs import errors
from tffs.kit.retry import Retry
from tffs.kit.store import Listing, Location, Page
from tffs.plugin import Entry, Stat
from tffs_s3.api import Api, Query
from tffs_s3.headers import version_of
from tffs_s3.refusals import Fields, fields_of

_DETAILS = {"ETag": "etag", "VersionId": "versionId", "StorageClass": "storageClass"}


async def list_page(api: Api, retry: Retry, listing: Listing) -> Page:
    """A page in S3's order, even from a service that keeps another.

    SeaweedFS goes folder by folder, so it gives `a/x` before `a.txt`. Ranges and merges would
    then miss names, so its listings are fetched whole, and sorted here.
    """
    page, by_folder = await _fetch(api, listing)
    if not by_folder:
        return page
    if listing.start:
        page, _ = await _fetch(api, listing := listing._replace(start=""))
    objects, folders, token = page
    seen: set[str] = set()
    while token and listing.limit is None:
        _check_is_new(token, seen, listing.folder)
        page, _ = await retry(partial(_fetch, api, listing._replace(token=token)))
        objects += page.objects
        folders += page.folders
        token = page.token
    return Page(sorted(objects, key=itemgetter(0)), sorted(set(folders)), token)


async def _fetch(api: Api, listing: Listing) -> tuple[Page, bool]:
    """One page as it comes, and whether the service lists folder by folder."""
    folder = listing.folder
    response = await api.send("GET", folder.with_key(""), _query(listing), subject=folder)
    root = api.document(response, folder, "List")
    page = fields_of(root)
    decode = unquote_plus if page.get("EncodingType") == "url" else str
    skip, full = len(folder.key), listing.detail == "full"
    objects: list[Entry] = []
    folders: list[str] = []
    try:
        for element in root:
            if element.tag.endswith(("Contents", "Version")):
                item = fields_of(element)
                key = decode(item["Key"])
                if key.startswith(folder.key):
                    objects.append((key[skip:], _to_stat(key, item, full)))
            elif element.tag.endswith("CommonPrefixes"):
                folders.append(decode(fields_of(element)["Prefix"])[skip:])
    except (KeyError, ValueError) as error:
        raise errors.InternalError(f"{folder}: the listing is malformed ({error!r})") from None
    by_folder = response.headers.get("server", "").startswith("SeaweedFS")
    return Page(objects, folders, _next_token(listing, page, decode)), by_folder


async def list_buckets(api: Api) -> list[str]:
    service = Location("s3", "", "")
    names: list[str] = []
    seen: set[str] = set()
    token = None
    while True:
        # Accounts with many buckets refuse a request that is not paged.
        query = {"max-buckets": 10_000, "continuation-token": token}
        response = await api.send("GET", service, query, subject="s3://")
        root = api.document(response, "s3://", "ListAllMyBuckets")
        names += (name.text or "" for name in root.iterfind("{*}Buckets/{*}Bucket/{*}Name"))
        if not (token := root.findtext("{*}ContinuationToken")):
            return names
        _check_is_new(token, seen, "s3://")


def _check_is_new(token: str, seen: set[str], subject: object) -> None:
    if token in seen:
        raise errors.InternalError(f"{subject}: the service's pages repeat")
    seen.add(token)


def _query(listing: Listing) -> Query:
    folder = listing.folder.key
    query = {
        "prefix": folder + listing.prefix,
        "delimiter": None if listing.recursive else "/",
        "max-keys": listing.limit,
        "encoding-type": "url",  # XML cannot hold every character that a key can.
    }
    after = folder + _just_before(listing.start) if listing.start and not listing.token else None
    if not listing.versions:
        return query | {"list-type": 2, "start-after": after, "continuation-token": listing.token}
    version, _, key = (listing.token or "").partition(" ")
    return query | {
        "versions": "",
        "key-marker": key or after,
        "version-id-marker": version or None,
    }


def _just_before(name: str) -> str:
    """S3 starts after the name that it is given, so give one that hardly any key follows."""
    previous = ord(name[-1]) - 1
    if previous < 0:
        return name[:-1]
    return name[:-1] + chr(0xD7FF if previous == 0xDFFF else previous) + "\U0010ffff"


def _next_token(listing: Listing, page: Fields, decode: Callable[[str], str]) -> str | None:
    if page.get("IsTruncated") != "true":
        return None
    if listing.versions and page.get("NextKeyMarker"):
        return f"{page.get('NextVersionIdMarker', '')} {decode(page['NextKeyMarker'])}"
    if token := page.get("NextContinuationToken"):
        return token
    raise errors.InternalError(
        f"{listing.folder}: the service cut the listing short, and did not say how to go on"
    )


def _to_stat(key: str, item: Fields, full: bool) -> Stat:
    modified = item.get("LastModified")
    return Stat(
        int(item["Size"]),
        # In whole seconds, like the header that the other requests give.
        int(datetime.fromisoformat(modified).timestamp()) * 10**9 if modified else 0,
        key[-1] == "/",
        version_of(item.get("ETag")),
        details={ours: item[its] for its, ours in _DETAILS.items() if its in item}
        if full
        else None,
    )
