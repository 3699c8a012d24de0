"""Signed URLs, made by Google's client."""

import datetime

from tffs import errors
from tffs.kit import loop
from tffs.kit.store import Location
from tffs_gcs.api import Api


def sign(api: Api, at: Location, seconds: int, method: str) -> str:
    from google.auth.credentials import Signing
    from google.auth.exceptions import GoogleAuthError
    from google.cloud import storage

    credentials = loop.run(api.identity.signer())
    by_iam = {}
    if not isinstance(credentials, Signing):
        account = getattr(credentials, "service_account_email", None)
        if account is None:
            raise errors.FailedPreconditionError(
                f"{at}: signing needs a service account [using {api.identity.description}]"
            )
        by_iam = {"service_account_email": account, "access_token": credentials.token}
    payer = loop.run(api.payer(at))
    try:
        client = storage.Client(
            "unused", credentials, client_options={"api_endpoint": api.endpoint}
        )
        blob = client.bucket(at.bucket).blob(at.key)
        link: str = blob.generate_signed_url(
            datetime.timedelta(seconds=seconds),
            api_access_endpoint=api.endpoint,
            method=method,
            generation=at.revision,
            headers=dict(api.key_headers),  # The service refuses an unsigned x-goog- header.
            query_parameters={"userProject": payer} if payer else None,
            credentials=credentials,
            version="v4",
            **by_iam,
        )
    except (GoogleAuthError, ValueError) as error:
        raise errors.PermissionDeniedError(f"{at}: cannot sign: {error}") from error
    return link
