"""A client of BigQuery and of its audit log, which labels its queries and caps what they may cost."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pyarrow as pa

from connectors.errors import InputError, ServiceError
from connectors.platforms.bigquery.sign_in import credentials_of, google
from connectors.platforms.bigquery.sql import ROLES
from connectors.platforms.faults import WarehouseError, cause, try_again
from connectors.platforms.log_source import TAG

AUDIT_ROLE = "roles/logging.privateLogViewer"

_OVER_CAP = "bytesBilledLimitExceeded"
_SIGN_IN = (
    "Check the credentials in the dbt profile or, without one, run `gcloud auth application-default login` "
    "or set GOOGLE_APPLICATION_CREDENTIALS."
)


@dataclass(frozen=True)
class Cap:
    """On the bytes that one query of ours may be billed."""

    bytes: int
    is_firm: bool  # even where BigQuery's estimate is known to be too high


class Session:
    def __init__(self, profile: Mapping[str, Any], billing_project: str, cap: Cap, timeout: int) -> None:
        self._bigquery = google("cloud.bigquery")
        self._profile, self._cap, self._timeout = profile, cap, timeout
        self._retry = self._bigquery.DEFAULT_RETRY.with_timeout(min(timeout, 60))
        try:
            self._credentials = credentials_of(profile)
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
        self._http = google("auth.transport.requests").AuthorizedSession(self._credentials)
        if quota_project := profile.get("quota_project"):
            self._http.headers["x-goog-user-project"] = quota_project

    def select(
        self,
        project: str,
        region: str,
        sql: str,
        parameters: Mapping[str, Any] | None = None,
        true_bytes: Callable[[], float] | None = None,
    ) -> Iterator[pa.Table]:
        """BigQuery holds its estimate to the cap, and that of JOBS counts other projects' jobs too.

        So a query that it refuses is sent again, uncapped, if `true_bytes` says that it fits.
        """
        sql = sql.format(views=f"`{project}`.`region-{region}`.INFORMATION_SCHEMA")
        role = next(role for view, role in ROLES.items() if f"INFORMATION_SCHEMA.{view}" in sql)
        try:
            with self._explained(project, role):
                reply = self._run(sql, region, parameters or {}, self._cap.bytes)
        except WarehouseError as error:
            if (
                error.code != _OVER_CAP
                or self._cap.is_firm
                or not true_bytes
                or true_bytes() > self._cap.bytes
            ):
                raise
            with self._explained(project, role):
                reply = self._run(sql, region, parameters or {}, None)
        with self._explained(project, role):
            for batch in reply.to_arrow_iterable(timeout=self._timeout):
                yield pa.Table.from_batches([batch])

    def sources_of(self, project: str, region: str, job_id: str) -> list[str]:
        """The tables that an extract or copy job read; none if BigQuery has forgotten the job."""
        with self._explained(project, ROLES["JOBS"]), suppress(google("api_core.exceptions").NotFound):
            job = self._client.get_job(job_id, project, region, retry=self._retry, timeout=self._timeout)
            return [str(table) for table in (job.sources if job.job_type == "copy" else [job.source])]
        return []

    def regions_of_datasets(self, project: str) -> dict[str, str]:
        """All in lower case."""
        with self._explained(project, ROLES["TABLES"]):
            listed = self._client.list_datasets(project, retry=self._retry, timeout=self._timeout)
            # The API lists each one's location, for which the client has no attribute.
            return {each.dataset_id.lower(): each._properties["location"].lower() for each in listed}

    def log_entries(self, project: str, filter: str, page_size: int = 1000) -> Iterator[list[dict[str, Any]]]:
        """The pages of Cloud Logging's `entries.list`, the newest first, less any empty ones."""
        request = {
            "resourceNames": [f"projects/{project}"],
            "filter": filter,
            "orderBy": "timestamp desc",
            "pageSize": page_size,
        }
        # The quota is 60 calls a minute, so a long pull waits for it.
        retries = google("api_core.retry")
        patiently = retries.Retry(retries.if_transient_error, initial=2, timeout=min(self._timeout, 180))
        while True:
            with self._explained(project, AUDIT_ROLE):
                page = patiently(self._list_entries)(request)
            if page.get("entries"):
                yield page["entries"]
            if not page.get("nextPageToken"):
                return
            request["pageToken"] = page["nextPageToken"]

    def grant(self, project: str, role: str) -> str:
        account = getattr(self._credentials, "service_account_email", None)
        member = f"serviceAccount:{account}" if account else "user:<your address>"
        return (
            "Ask an administrator to run: "
            f"gcloud projects add-iam-policy-binding {project} --member={member} --role={role}"
        )

    def close(self) -> None:
        self._client.close()
        self._http.close()

    def _run(self, sql: str, region: str, parameters: Mapping[str, Any], max_bytes: int | None) -> Any:
        config = self._bigquery.QueryJobConfig(
            query_parameters=[self._parameter(name, value) for name, value in parameters.items()],
            labels={"app": TAG},
            job_timeout_ms=self._timeout * 1000,
        )
        if max_bytes:
            config.maximum_bytes_billed = max_bytes
        return self._client.query_and_wait(
            sql,
            job_config=config,
            location=region,
            api_timeout=self._timeout,
            wait_timeout=self._timeout,
            retry=self._retry,
            job_retry=None,
        )

    def _list_entries(self, request: Mapping[str, Any]) -> Any:
        # A private or regional endpoint of BigQuery's has a twin for logging.
        endpoint = str(self._profile.get("api_endpoint") or "https://bigquery.googleapis.com").rstrip("/")
        endpoint = re.sub(r"//(bigquery|www(?=\.googleapis))", "//logging", endpoint)
        reply = self._http.post(f"{endpoint}/v2/entries:list", json=request, timeout=self._timeout)
        if not reply.ok:
            raise google("api_core.exceptions").from_http_response(reply)
        return reply.json()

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
            reason = _reason(error)
            remedy = self._remedy(reason, error, project, role)
            raise WarehouseError(
                f"BigQuery failed: {cause(error, self._profile)}. {remedy}",
                code=reason,
                is_refusal=reason in ("accessDenied", "notFound", "invalidQuery"),
            ) from None

    def _remedy(self, reason: str, error: Exception, project: str, role: str) -> str:
        if reason == "accessDenied" and "bigquery.jobs.create" in str(error):
            return self.grant(self._client.project, "roles/bigquery.jobUser")
        remedies = {
            "accessDenied": self.grant(project, role),
            _OVER_CAP: "Raise `max_gib_billed` or lower `days_per_chunk` under [bigquery] in advisor.toml.",
            "authError": _SIGN_IN,
            "notFound": "Check `projects` and `regions` under [bigquery] in advisor.toml.",
        }
        return remedies.get(reason) or try_again("bigquery")


def _reason(error: Exception) -> str:
    """As BigQuery names it. Cloud Logging gives only a status."""
    status = getattr(error, "code", None)
    if status == 401 or isinstance(error, google("auth.exceptions").RefreshError):
        return "authError"
    for detail in getattr(error, "errors", None) or ():
        if isinstance(detail, dict) and detail.get("reason") not in (None, "forbidden"):
            return str(detail["reason"])
    return "accessDenied" if status == 403 else type(error).__name__
