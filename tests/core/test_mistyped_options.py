"""A mistyped keyword stops a transfer before anything has changed."""

import pytest

import tffs
from tffs import errors


@pytest.mark.parametrize(("typo", "meant"), [("dryrun", "dry_run"), ("excludes", "exclude")])
def test_a_sync_with_only_deletes_to_do_deletes_nothing(root, typo, meant):
    tffs.makedirs(f"{root}/source")
    tffs.write_bytes(f"{root}/source/a", b"a")
    tffs.sync(f"{root}/source", f"{root}/target")
    tffs.write_bytes(f"{root}/target/extra", b"extra")
    with pytest.raises(errors.InvalidArgumentError, match=f"did you mean '{meant}'"):
        tffs.sync(f"{root}/source", f"{root}/target", delete=True, **{typo: "extra"})
    assert tffs.read_bytes(f"{root}/target/extra") == b"extra"


@pytest.mark.parametrize("transfer", [tffs.copy, tffs.move])
def test_a_copy_or_move_makes_not_even_a_folder(root, transfer):
    tffs.makedirs(f"{root}/source/empty")
    with pytest.raises(errors.InvalidArgumentError, match="did you mean 'dry_run'"):
        transfer(f"{root}/source", f"{root}/target", dryrun=True)
    assert tffs.exists(f"{root}/source/empty")
    assert not tffs.exists(f"{root}/target")
