"""The plugin contract, on a server that checks signatures."""

import pytest

from tffs.testing import PluginConformance

# SeaweedFS keeps keys as the paths of a filesystem. These checks pass on moto.
DEPARTURES = {
    "test_recursive_delete_spares_the_neighbours": "lists a folder after its last key has gone",
    "test_folder_is_moved": "lists a folder after its last key has gone",
    "test_odd_names_are_opaque": "turns a backslash into a slash",
    "test_flat_keys_are_not_tidied": "cannot hold both `a` and `a/b`",
}


class TestOnSeaweedFs(PluginConformance):
    @pytest.fixture
    def root(self, request, signed_s3):
        if reason := DEPARTURES.get(request.node.originalname):
            request.applymarker(pytest.mark.xfail(reason=f"SeaweedFS {reason}"))
        return f"s3://{signed_s3}"


def test_the_departures_are_seaweedfss_own(seaweed, signed_s3):
    boto, bucket = seaweed, {"Bucket": signed_s3}
    boto.put_object(Key="a\\b", Body=b"x", **bucket)
    assert [item["Key"] for item in boto.list_objects_v2(**bucket)["Contents"]] == ["a/b"]
    boto.delete_object(Key="a/b", **bucket)
    assert boto.list_objects_v2(Delimiter="/", **bucket)["CommonPrefixes"] == [{"Prefix": "a/"}]
