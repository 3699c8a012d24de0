"""`tffs hash`."""

import base64
import hashlib

import click

from tffs.cli.parameters import flag, url_argument
from tffs.cli.session import Session, with_session
from tffs.kit.checksum import crc32c
from tffs.plugin import Stat


@click.command()
@flag("-c", "--skip-md5", "want_crc32c", help="Show the CRC32C.")
@flag("-m", "--skip-crc32c", "want_md5", help="Show the MD5, reading an object that has none.")
@flag("-h", "--hex", "in_hex", help="Print hexadecimal, not base64.")
@url_argument("paths", nargs=-1, required=True, metavar="URL...")
@with_session()
def hash_command(
    session: Session, paths: tuple[str, ...], want_crc32c: bool, want_md5: bool, in_hex: bool
) -> None:
    """Show the checksums of files' stored bytes. An object's own are used, if it has any.

    \b
    Examples:
      tffs hash model.bin gs://bucket/model.bin
      tffs hash -m -h 'data/*.csv'
    """
    asked = ["crc32c"] * want_crc32c + ["md5"] * want_md5
    for path in paths:
        with session.attempt():
            for url, stat in session.described(path):
                with session.attempt():
                    digests = _stated(stat)
                    wanted = asked or list(digests) or ["crc32c", "md5"]
                    if not digests.keys() >= set(wanted):
                        digests = _computed(session, url, with_md5="md5" in wanted)
                    _print(session, url, {name: digests[name] for name in wanted}, in_hex)


def _stated(stat: Stat) -> dict[str, bytes]:
    digests = {} if stat.crc32c is None else {"crc32c": stat.crc32c.to_bytes(4)}
    if md5 := (stat.details or {}).get("md5Hash"):
        digests["md5"] = base64.b64decode(md5)
    return digests


def _computed(session: Session, path: str, with_md5: bool) -> dict[str, bytes]:
    url, version = session.split_version(path)
    crc, md5 = 0, hashlib.md5(usedforsecurity=False)
    with session.resolve(url).open_reader(url, raw=True, **version) as reader:
        for block in reader.blocks():
            crc = crc32c([block], crc)
            if with_md5:
                md5.update(block)
    return {"crc32c": crc.to_bytes(4)} | ({"md5": md5.digest()} if with_md5 else {})


def _print(session: Session, url: str, digests: dict[str, bytes], in_hex: bool) -> None:
    session.out.line(f"Hashes [{'hex' if in_hex else 'base64'}] for {url}:")
    for name, digest in digests.items():
        text = digest.hex() if in_hex else base64.b64encode(digest).decode()
        session.out.row("", f"Hash ({name}):", "", text)
