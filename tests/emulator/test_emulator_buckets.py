import pytest
from requests import Session

from tffs.testing.emulator import GcsEmulator, Permission

H = "/storage/v1/b/h"
UPLOAD = "/upload/storage/v1/b/b/o?name="


@pytest.fixture
def tree(gcs: GcsEmulator) -> None:
    gcs.create_bucket("h", hierarchical=True)
    gcs.put("h", "a/b/k", b"x")


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def test_missing_bucket(api: Session) -> None:
    error = api.get("/storage/v1/b/absent/o/k").json()["error"]
    assert (error["code"], error["message"]) == (404, "The specified bucket does not exist.")


def test_bucket_with_objects_cannot_be_deleted(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k")
    assert api.delete("/storage/v1/b/b").status_code == 409


def test_requester_pays(gcs: GcsEmulator, api: Session) -> None:
    gcs.create_bucket("paid", requester_pays=True)
    assert "requester pays" in api.get("/storage/v1/b/paid/o").json()["error"]["message"]
    assert api.get("/storage/v1/b/paid/o?userProject=p").status_code == 200


def test_zonal_bucket_refuses_uploads(gcs: GcsEmulator, api: Session) -> None:
    gcs.create_bucket("z", zonal=True)
    assert api.get("/storage/v1/b/z/storageLayout").json()["locationType"] == "zone"
    assert "appendable objects" in api.post("/upload/storage/v1/b/z/o?name=k", b"x").text


@pytest.mark.usefixtures("tree")
class TestHierarchy:
    def test_layout(self, api: Session) -> None:
        assert api.get(f"{H}/storageLayout").json()["hierarchicalNamespace"] == {"enabled": True}
        assert api.get("storageLayout").json()["hierarchicalNamespace"] == {"enabled": False}

    def test_folders_outlive_their_objects(self, gcs: GcsEmulator, api: Session) -> None:
        gcs.delete("h", "a/b/k")
        assert [item["name"] for item in api.get(f"{H}/folders").json()["items"]] == ["a/", "a/b/"]

    def test_empty_folder_is_listed_on_request(self, api: Session) -> None:
        api.post(f"{H}/folders", json={"name": "empty/"})
        assert api.get(f"{H}/o?delimiter=/").json()["prefixes"] == ["a/"]
        page = api.get(f"{H}/o?delimiter=/&includeFoldersAsPrefixes=true").json()
        assert page["prefixes"] == ["a/", "empty/"]

    def test_parents_are_made_on_request(self, api: Session) -> None:
        assert api.post(f"{H}/folders", json={"name": "x/y"}).status_code == 404
        api.post(f"{H}/folders?recursive=true", json={"name": "x/y"})
        assert api.get(f"{H}/folders/x%2F").status_code == 200

    def test_only_an_empty_folder_is_deleted(self, gcs: GcsEmulator, api: Session) -> None:
        assert api.delete(f"{H}/folders/a%2Fb%2F").status_code == 409
        gcs.delete("h", "a/b/k")
        api.delete(f"{H}/folders/a%2Fb%2F")
        assert gcs.folders("h") == ["a/"]

    def test_recursive_delete(self, gcs: GcsEmulator, api: Session) -> None:
        gcs.put("h", "a0")
        api.post(f"{H}/folders/a%2F/deleteRecursive")
        assert (gcs.names("h"), gcs.folders("h")) == (["a0"], [])

    def test_rename_is_an_operation(self, gcs: GcsEmulator, api: Session) -> None:
        begun = api.post(f"{H}/folders/a%2F/renameTo/folders/z%2F").json()
        polled = api.get(f"{H}/operations/{begun['name'].rpartition('/')[2]}").json()
        assert (begun["done"], polled["done"]) == (False, True)
        assert (gcs.names("h"), gcs.folders("h")) == (["z/b/k"], ["z/", "z/b/"])

    @pytest.mark.parametrize(("target", "status"), [("a%2Fb", 409), ("a%2Fnew", 400)])
    def test_impossible_rename(self, api: Session, target: str, status: int) -> None:
        assert api.post(f"{H}/folders/a/renameTo/folders/{target}").status_code == status


@pytest.mark.parametrize(
    ("method", "path", "needed"),
    [
        ("GET", "o/k?alt=media", {"get"}),
        ("GET", "o/absent", {"get", "list"}),
        ("GET", "o", {"list"}),
        ("GET", "storageLayout", {"list"}),
        ("GET", "/storage/v1/b/b", {"buckets.get"}),
        ("POST", UPLOAD + "new", {"create"}),
        ("POST", UPLOAD + "k", {"create", "delete"}),
        ("POST", "/b/new?uploads", {"create"}),
        ("POST", "o/k/moveTo/o/new", {"get", "create", "delete"}),
        ("DELETE", "o/k", {"delete"}),
    ],
)
def test_permissions_needed(
    gcs: GcsEmulator, api: Session, method: str, path: str, needed: set[Permission]
) -> None:
    def status(permissions: set[Permission]) -> int:
        return api.request(method, path, headers=bearer(gcs.issue_token(permissions))).status_code

    gcs.put("b", "k")
    assert {status(needed - {permission}) for permission in needed} == {403}
    assert status(needed) in (200, 204, 404)


def test_token_expires(gcs: GcsEmulator, api: Session) -> None:
    assert api.get("o", headers=bearer(gcs.issue_token(lifetime=0))).status_code == 401


def test_unknown_token_is_refused_once_auth_is_required(gcs: GcsEmulator, api: Session) -> None:
    assert api.get("o", headers=bearer("made-up")).status_code == 200
    gcs.require_auth()
    assert api.get("o", headers=bearer("made-up")).status_code == 401


def test_public_read(gcs: GcsEmulator, api: Session) -> None:
    gcs.put("b", "k")
    gcs.require_auth(anonymous=["get"])
    assert [api.get(path).status_code for path in ("o/k", "o")] == [200, 401]


def test_unknown_grant_is_refused(api: Session) -> None:
    assert api.post("/token", {"grant_type": "guess"}).json()["error"] == "unsupported_grant_type"
