"""The XML dialect of multipart uploads and errors, which S3 and its imitators share."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from tffs import errors

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


def parse_xml(body: bytes, subject: object) -> "Element":
    """The root element. Find children as `{*}Name`, since services differ in namespace."""
    from xml.etree import ElementTree

    try:
        return ElementTree.fromstring(body.strip())
    except ElementTree.ParseError as error:
        raise errors.UnavailableError(f"{subject}: the reply is not XML ({error})") from None


def xml_element(name: str, children: Iterable[str]) -> str:
    return f"<{name}>{''.join(children)}</{name}>"


def xml_fields(fields: Mapping[str, object]) -> list[str]:
    """An element of escaped text for each field that is not None."""
    import html

    def text(value: object) -> str:
        # A parser would turn a bare carriage return into a line feed.
        return html.escape(str(value), quote=False).replace("\r", "&#13;").replace("\n", "&#10;")

    return [xml_element(k, [text(v)]) for k, v in fields.items() if v is not None]


def completion(parts: Mapping[int, Mapping[str, object]]) -> bytes:
    """The request that puts parts together, given each one's fields by its number."""
    listed = (
        xml_element("Part", xml_fields({"PartNumber": number, **parts[number]}))
        for number in sorted(parts)
    )
    return xml_element("CompleteMultipartUpload", listed).encode()
