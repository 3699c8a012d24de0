"""The options, the environment and the AWS config files, read through botocore."""

import functools
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tffs import errors

REGION = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}")

_BUCKET = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_ENDPOINT = re.compile(r"(https?)://([A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\])(:\d+)?(/[\w./~-]*)?")


class Route(NamedTuple):
    """Where a bucket's requests go, and the region that they are signed for."""

    origin: str
    host: str
    path: str
    """What comes before the key, with no final slash."""
    region: str


def new_session(profile: str | None) -> Any:
    try:
        from botocore.session import Session
    except ImportError as error:
        raise errors.UnimplementedError(errors.needs_extra("s3://", "botocore", "s3")) from error
    # The built-in handlers serve clients, which only some sources of credentials need.
    return Session(profile=profile, include_builtin_handlers=False)


class Settings:
    """What the AWS tools would use, unless an option says otherwise."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._session = new_session(options.get("profile"))
        from botocore.exceptions import BotoCoreError

        setting = self._session.get_config_variable
        try:
            self._s3 = setting("s3") or {}
            region = options.get("region") or os.environ.get("AWS_REGION") or setting("region")
            self.endpoint: str | None = options.get("endpoint_url") or self._configured_endpoint()
            self.ca_file: str | None = setting("ca_bundle")
            self.sends_crc32c = setting("request_checksum_calculation") != "when_required"
            self.trusts_etags = setting("response_checksum_validation") != "when_required"
        except BotoCoreError as error:
            raise errors.InvalidArgumentError(f"s3://: {error}") from None
        self.region: str = region or "us-east-1"
        _check_region(self.region)
        if self.endpoint:
            route = _route(str(self.endpoint), self.region)
            self.endpoint = route.origin + route.path

    def route(self, bucket: str, region: str) -> Route:
        """With no bucket, the route to the service itself. It blocks."""
        _check_region(region)
        if bucket and not _BUCKET.fullmatch(bucket):
            raise errors.InvalidArgumentError(f"s3://{bucket}: this is not a valid bucket name")
        if bucket.endswith("--x-s3"):
            raise errors.UnimplementedError(f"s3://{bucket}: directory buckets are not supported")
        style = self._s3.get("addressing_style")
        if self.endpoint and style != "virtual":
            return _route(f"{self.endpoint}/{bucket}", region)
        from botocore.exceptions import BotoCoreError

        setting = self._session.get_config_variable
        dual = self._s3.get("use_dualstack_endpoint", setting("use_dualstack_endpoint"))
        try:
            found = self._rules.resolve_endpoint(
                Bucket=bucket or None,
                Region=region,
                Endpoint=self.endpoint,
                ForcePathStyle=style == "path",
                UseFIPS=bool(setting("use_fips_endpoint")),
                UseDualStack=str(dual).lower() == "true",
            )
        except BotoCoreError as error:
            raise errors.InvalidArgumentError(f"s3://{bucket}: {error}") from None
        return _route(found.url, region)

    @functools.cached_property
    def _rules(self) -> Any:
        from botocore.endpoint_provider import EndpointProvider

        loader = self._session.get_component("data_loader")
        rules = loader.load_data("s3/2006-03-01/endpoint-rule-set-1")
        return EndpointProvider(rules, loader.load_data("partitions"))

    def _configured_endpoint(self) -> Any:
        from botocore.configprovider import ConfiguredEndpointProvider

        session = self._session
        if session.get_config_variable("ignore_configured_endpoint_urls"):
            return None
        profile = session.get_scoped_config()
        return ConfiguredEndpointProvider(session.full_config, profile, "s3").provide()


def _check_region(region: object) -> None:
    if not (isinstance(region, str) and REGION.fullmatch(region)):
        raise errors.InvalidArgumentError(f"s3://: {region!r} is not the name of a region")


def _route(url: str, region: str) -> Route:
    found = _ENDPOINT.fullmatch(url)
    if found is None:  # It is not repeated, since it may hold a password.
        raise errors.InvalidArgumentError("the S3 endpoint must look like https://HOST[:PORT]")
    scheme, name, port, path = found.groups("")
    # libcurl leaves the usual port out of the Host header, which is signed.
    host = name.lower() + ("" if (scheme, port) in (("http", ":80"), ("https", ":443")) else port)
    return Route(f"{scheme}://{host}", host, path.rstrip("/"), region)
