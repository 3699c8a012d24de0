import pytest
from requests import Session

from tffs.testing.emulator import Fault, GcsEmulator

TREE = ["a", "d/", "d/e/y.json", "d/x.csv", "d/x.json", "d0", "z"]


def pages(api: Session, bucket: str = "b", **query: str) -> list[list[str]]:
    """The prefixes and object names on each page."""
    found = []
    while True:
        page = api.get(f"/storage/v1/b/{bucket}/o", params=query).json()
        found.append(page.get("prefixes", []) + [item["name"] for item in page.get("items", [])])
        if "nextPageToken" not in page:
            return found
        query["pageToken"] = page["nextPageToken"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, TREE),
        ({"delimiter": "/"}, ["a", "d/", "d0", "z"]),
        ({"delimiter": "/", "includeTrailingDelimiter": "true"}, ["a", "d/", "d/", "d0", "z"]),
        ({"delimiter": "/", "prefix": "d/"}, ["d/", "d/e/", "d/x.csv", "d/x.json"]),
        ({"startOffset": "d/x.csv", "endOffset": "d0"}, ["d/x.csv", "d/x.json"]),
        ({"matchGlob": "d/*.json"}, ["d/x.json"]),
        ({"matchGlob": "d/**/?.{json,txt}"}, ["d/e/y.json", "d/x.json"]),
        ({"matchGlob": "[!b-y]"}, ["a", "z"]),
    ],
)
def test_selection_survives_paging(
    gcs: GcsEmulator, api: Session, query: dict[str, str], expected: list[str]
) -> None:
    gcs.seed("b", TREE)
    assert pages(api, maxResults="1", **query) == [[name] for name in expected]


def test_page_holds_at_most_1000(gcs: GcsEmulator, api: Session) -> None:
    gcs.seed("b", map(str, range(1001)))
    assert [len(page) for page in pages(api, maxResults="5000")] == [1000, 1]


def test_empty_members_are_omitted(api: Session) -> None:
    assert api.get("o?delimiter=/").json() == {"kind": "storage#objects"}


def test_unrequested_fields_vanish(gcs: GcsEmulator, api: Session) -> None:
    gcs.seed("b", TREE)
    page = api.get("o?delimiter=/&maxResults=2&fields=items(name,size)").json()
    assert page == {"items": [{"name": "a", "size": "0"}]}


def test_nested_field(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k", metadata={"a": "1", "b": "2"})
    assert api.get("o?fields=items/metadata/a").json() == {"items": [{"metadata": {"a": "1"}}]}


@pytest.mark.parametrize("fields", ["items(nmae)", "nextToken", "items(name", "items,,kind"])
def test_invalid_fields(api: Session, fields: str) -> None:
    assert api.get("o", params={"fields": fields}).status_code == 400


def test_listing_shows_a_patch(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k")
    api.get("o")
    api.patch("o/k?fields=name", json={"contentType": "a/b"})
    assert api.get("o").json()["items"][0]["contentType"] == "a/b"


def test_versions(gcs: GcsEmulator, api: Session) -> None:
    gcs.create_bucket("v", versioned=True, page_size=1)
    for name in ("gone", "k", "k"):
        gcs.put("v", name)
    gcs.delete("v", "gone")
    assert pages(api, "v") == [["k"]]
    assert pages(api, "v", versions="true") == [["gone"], ["k"], ["k"]]


def test_empty_and_short_pages(gcs: GcsEmulator, api: Session) -> None:
    gcs.seed("b", ["1", "2", "3"])
    gcs.inject(Fault("empty-page", times=2), Fault("short-page", times=1))
    assert pages(api) == [[], [], ["1"], ["2", "3"]]
    assert len({entry.target for entry in gcs.requests()}) == 4


def test_repeated_token(gcs: GcsEmulator, api: Session) -> None:
    gcs.seed("b", ["1", "2", "3"])
    gcs.inject(Fault("repeat-token", times=1))
    token = api.get("o?maxResults=1").json()["nextPageToken"]
    assert api.get("o", params={"pageToken": token}).json()["nextPageToken"] == token


def test_xml_listing(gcs: GcsEmulator, api: Session) -> None:
    gcs.seed("b", ["a", "b&c", "d/x"])
    text = api.get("/b?list-type=2&delimiter=/&start-after=a").text
    assert text.count("<Key>") == 1
    assert "<Key>b&amp;c</Key>" in text
    assert "<Prefix>d/</Prefix>" in text
