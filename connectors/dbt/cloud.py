"""The artifacts of a dbt Cloud job's last successful run."""

import os
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import msgspec

from connectors.atomic_write import write_atomically
from connectors.errors import InputError, ServiceError

TOKEN_VARIABLE = "DBT_CLOUD_API_TOKEN"

_SHARED_HOST = "cloud.getdbt.com"
_NAME_THE_HOST = (
    "Set `url` under [dbt_cloud] in advisor.toml to your account's access URL, such as "
    '"https://ab123.us1.dbt.com". dbt Cloud shows it under Account settings.'
)


class _Artifact(msgspec.Struct):
    nodes: msgspec.Raw


def fetch_artifacts(
    url: str | None, account_id: int, job_id: int, folder: Path, timeout: int = 120
) -> list[str]:
    """Replace manifest.json and catalog.json in the folder, once both have arrived. Returns warnings."""
    if not url:
        raise InputError(f"Each dbt Cloud account has a host of its own. {_NAME_THE_HOST}")
    url = url.rstrip("/") if "://" in url else f"https://{url.rstrip('/')}"
    if not url.startswith("https://") and urlsplit(url).hostname not in ("127.0.0.1", "localhost"):
        raise InputError(
            "`url` under [dbt_cloud] must start with https://, or the token would travel in the clear."
        )
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(f"Set {TOKEN_VARIABLE} to a dbt Cloud token that may read the job's artifacts.")
    job = f"{url}/api/v2/accounts/{account_id}/jobs/{job_id}"
    artifacts = {
        name: _get(f"{job}/artifacts/{name}", token, timeout) for name in ("manifest.json", "catalog.json")
    }
    if artifacts["manifest.json"] is None:
        raise ServiceError(
            f"dbt Cloud has no manifest for job {job_id} of account {account_id}. "
            "Check [dbt_cloud] in advisor.toml, and that the job has had a successful run."
        )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, content in artifacts.items():
        if content is None:
            (folder / name).unlink(missing_ok=True)
        else:
            write_atomically(folder / name, content)
    warnings = []
    if urlsplit(url).hostname == _SHARED_HOST:
        warnings.append(f"dbt's support for {_SHARED_HOST} ends on 2027-02-03. {_NAME_THE_HOST}")
    if artifacts["catalog.json"] is None:
        warnings.append(
            f'dbt Cloud job {job_id} makes no catalog.json. Turn on "Generate docs on run" in its settings '
            "or, on dbt 2, add --write-catalog to its command."
        )
    return warnings


def _get(url: str, token: str, timeout: int) -> bytes | None:
    request = Request(url)
    request.add_unredirected_header("Authorization", f"Bearer {token}")  # a redirect must not carry it away
    try:
        with urlopen(request, timeout=timeout) as reply:
            content: bytes = reply.read()
        msgspec.json.decode(content, type=_Artifact)
    except HTTPError as error:
        if error.code == 404:
            return None
        refused = f"Check {TOKEN_VARIABLE}, and `url` and `account_id` under [dbt_cloud] in advisor.toml."
        remedy = refused if error.code in (401, 403) else "Try again later."
        raise ServiceError(f"dbt Cloud answered {url} with HTTP {error.code}. {remedy}") from None
    except (OSError, HTTPException, msgspec.DecodeError) as error:
        raise ServiceError(
            f"Could not get an artifact from {url}: {error}. Check `url` under [dbt_cloud] and the network."
        ) from None
    return content
