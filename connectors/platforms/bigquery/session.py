"""A BigQuery client that labels its queries and caps what they may cost."""

import base64
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from connectors.errors import InputError, ServiceError
from connectors.platforms.bigquery.sql import ROLES
from connectors.platforms.faults import cause, client_module, try_again
from connectors.platforms.log_source import TAG

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_SIGN_IN = (
    "Check the credentials in the dbt profile or, without one, run `gcloud auth application-default login` "
    "or set GOOGLE_APPLICATION_CREDENTIALS."
)


class Session:
    def __init__(
        self, profile: Mapping[str, Any], billing_project: str, max_bytes: int, timeout: int
    ) -> None:
        """`profile` is a dbt-bigquery target; an empty one means Google's default credentials."""
        self._bigquery = _google("cloud.bigquery")
        self._profile, self._max_bytes, self._timeout = profile, max_bytes, timeout
        self._retry = self._bigquery.DEFAULT_RETRY.with_timeout(min(timeout, 60))
        try:
            self._credentials = _credentials(profile)
        except InputError:
            raise
        except Exception as error:
            raise ServiceError(
                f"Could not sign in to BigQuery: {cause(error, profile)}. {_SIGN_IN}"
            ) from None
        options = {
            "api_endpoint": profile.get("api_endpoint"),
            "quota_project_id": profile.get("quota_project"),
        }
        self._client = self._bigquery.Client(billing_project, self._credentials, client_options=options)

    def select(
        self, project: str, region: str, sql: str, parameters: Mapping[str, Any] | None = None
    ) -> Iterator[pa.Table]:
        sql = sql.format(views=f"`{project}`.`region-{region}`.INFORMATION_SCHEMA")
        config = self._bigquery.QueryJobConfig(
            query_parameters=[self._parameter(name, value) for name, value in (parameters or {}).items()],
            labels={"app": TAG},
            maximum_bytes_billed=self._max_bytes,
            job_timeout_ms=self._timeout * 1000,
        )
        role = next(role for view, role in ROLES.items() if f"INFORMATION_SCHEMA.{view}" in sql)
        with self._explained(project, role):
            reply = self._client.query_and_wait(
                sql,
                job_config=config,
                location=region,
                api_timeout=self._timeout,
                wait_timeout=self._timeout,
                retry=self._retry,
                job_retry=None,
            )
            for batch in reply.to_arrow_iterable(timeout=self._timeout):
                yield pa.Table.from_batches([batch])

    def sources_of(self, project: str, region: str, job_id: str) -> list[str]:
        """The tables that an extract or copy job read; none if BigQuery has forgotten the job."""
        with self._explained(project, ROLES["JOBS"]), suppress(_google("api_core.exceptions").NotFound):
            job = self._client.get_job(job_id, project, region, retry=self._retry, timeout=self._timeout)
            return [str(table) for table in (job.sources if job.job_type == "copy" else [job.source])]
        return []

    def close(self) -> None:
        self._client.close()

    def _parameter(self, name: str, value: Any) -> Any:
        if isinstance(value, list):
            return self._bigquery.ArrayQueryParameter(name, "STRING", value)
        kind = "TIMESTAMP" if isinstance(value, datetime) else "STRING"
        return self._bigquery.ScalarQueryParameter(name, kind, value)

    @contextmanager
    def _explained(self, project: str, role: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            remedy = self._remedy(error, project, role)
            raise ServiceError(f"BigQuery failed: {cause(error, self._profile)}. {remedy}") from None

    def _remedy(self, error: Exception, project: str, role: str) -> str:
        reasons = {
            detail.get("reason") for detail in getattr(error, "errors", ()) if isinstance(detail, dict)
        }
        if "accessDenied" in reasons:
            if "bigquery.jobs.create" in str(error):
                project, role = self._client.project, "roles/bigquery.jobUser"
            account = getattr(self._credentials, "service_account_email", None)
            member = f"serviceAccount:{account}" if account else "user:<your address>"
            return (
                "Ask an administrator to run: "
                f"gcloud projects add-iam-policy-binding {project} --member={member} --role={role}"
            )
        if "bytesBilledLimitExceeded" in reasons:
            return "Raise `max_gib_billed` or lower `days_per_chunk` under [bigquery] in advisor.toml."
        if isinstance(error, _google("auth.exceptions").RefreshError) or getattr(error, "code", None) == 401:
            return _SIGN_IN
        if "notFound" in reasons:
            return "Check `projects` and `regions` under [bigquery] in advisor.toml."
        return try_again("bigquery")


def _google(module: str) -> Any:
    return client_module(f"google.{module}", "bigquery")


def _credentials(profile: Mapping[str, Any]) -> Any:
    accounts = _google("oauth2.service_account").Credentials
    match profile.get("method", "oauth"):
        case "oauth":
            credentials, _ = _google("auth").default(scopes=_SCOPES)
        case "service-account":
            credentials = accounts.from_service_account_file(
                Path(profile["keyfile"]).expanduser(), scopes=_SCOPES
            )
        case "service-account-json":
            key = profile["keyfile_json"]
            key = json.loads(base64.b64decode(key)) if isinstance(key, str) else key
            key = {**key, "private_key": key["private_key"].replace("\\n", "\n")}
            credentials = accounts.from_service_account_info(key, scopes=_SCOPES)
        case "oauth-secrets":
            names = ("token", "refresh_token", "client_id", "client_secret", "token_uri")
            credentials = _google("oauth2.credentials").Credentials(
                **{name: profile.get(name) for name in names}
            )
        case method:
            raise InputError(
                f"The dbt profile's method `{method}` is not supported. Under [bigquery] in advisor.toml, "
                "name a `target` that uses oauth, oauth-secrets, service-account or service-account-json."
            )
    if account := profile.get("impersonate_service_account"):
        return _google("auth.impersonated_credentials").Credentials(credentials, account, _SCOPES)
    return credentials
