"""Finding what the options leave out: the dbt project, advisor.toml and the store. It imports little."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from connectors.dbt.files import find_manifest, project_files
from connectors.errors import InputError
from connectors.files.finding import find_files
from usage_advisor import config
from usage_advisor.options import Options

STORE = Path(".advisor", "usage.duckdb")


class Places:
    """Where the inputs are. `Inputs` reads them."""

    def __init__(self, options: Options):
        self.options = options
        if options.dbt and not options.dbt.exists():
            raise InputError(
                f"There is no manifest.json at {options.dbt}, which does not exist. "
                "Pass --dbt the project, its target folder or the file."
            )
        for path in map(str, (Path.cwd(), options.dbt, options.store, options.catalog, *options.log)):
            if os.fsencode(path) != path.encode(errors="replace"):  # DuckDB takes paths as UTF-8
                raise InputError(f"The path {path} is not read as UTF-8. Set PYTHONUTF8=1, or rename it.")

    @cached_property
    def project_root(self) -> Path | None:
        """The folder with dbt_project.yml: at or above --dbt, or else the working folder."""
        start = (self.options.dbt or Path()).resolve()
        folders = (start, *start.parents[: 2 if self.options.dbt else None])
        return next((folder for folder in folders if (folder / "dbt_project.yml").is_file()), None)

    def locate(self, name: str | Path) -> Path:
        """Where one of our files is, or else where it belongs."""
        here = Path.cwd()
        beside_dbt = (
            [self.options.dbt.resolve(), *self.options.dbt.resolve().parents[:2]] if self.options.dbt else []
        )
        folders = [folder for folder in (self.project_root, here, *beside_dbt) if folder]
        return next((folder / name for folder in folders if (folder / name).exists()), folders[0] / name)

    @cached_property
    def folder(self) -> Path:
        """Of advisor.toml."""
        return self.locate(config.FILE_NAME).parent

    @cached_property
    def config(self) -> config.Config:
        settings = config.load_config(self.folder)
        if not self.options.pseudonyms:
            return settings
        actors = settings.actors.model_copy(update={"pseudonyms": True})
        return settings.model_copy(update={"actors": actors})

    @cached_property
    def store_path(self) -> Path:
        path = self.options.store or self.locate(STORE)
        if path.is_dir() or path.suffix.lower() == ".cache":  # the store's cache would be written over it
            raise InputError(f"--store takes a file such as {STORE}, and {path} is a folder or a cache.")
        return path

    @cached_property
    def cloud_folder(self) -> Path:
        """Where `advisor sync` keeps a dbt Cloud job's artifacts."""
        return self.store_path.with_name(f"{self.store_path.stem}-dbt-cloud")

    @cached_property
    def local_manifest_path(self) -> Path | None:
        return self.options.dbt or self.project_root or (Path() if find_manifest(Path()) else None)

    @cached_property
    def manifest_path(self) -> Path | None:
        """What `read_project` is given. dbt Cloud's is production's, and so better than a local one."""
        if not self.options.dbt and self.config.dbt_cloud.job_id and find_manifest(self.cloud_folder):
            return self.cloud_folder
        return self.local_manifest_path

    @property
    def is_compiled(self) -> bool:
        """A log can be read and stored before the project has a manifest."""
        return bool(self.options.dbt or (self.manifest_path and find_manifest(self.manifest_path)))

    @property
    def other_project_paths(self) -> list[Path]:
        listed = [self.folder / path.expanduser() for path in self.config.other_projects]
        return list(self.options.other_projects or listed)

    @property
    def bi_folder(self) -> Path:
        """Where `advisor sync` keeps what BI tools' APIs gave."""
        return self.store_path.with_name(f"{self.store_path.stem}-bi")

    @property
    def history_files(self) -> list[Path]:
        store = self.options.digest or self.store_path
        return [store, store.with_name(f"{store.name}.wal")]

    def sources(self) -> Iterator[Path]:
        """The files and folders that an analysis may read."""
        settings = self.config
        yield from (*self.history_files, self.bi_folder)
        yield from map(self.locate, (config.FILE_NAME, config.DISMISSALS))
        yield from find_files([self.options.catalog], "catalog") if self.options.catalog else ()
        for project in filter(None, (self.manifest_path, self.project_root, *self.other_project_paths)):
            yield from project_files(project)
        if root := self.project_root:
            yield root / config.APPLY_PENDING
            # Where Lightdash downloads its files.
            yield from (root / site.tool for site in settings.bi if not site.path)
        configured = [*settings.scan, settings.actors.names]
        for site in settings.bi:
            configured += [site.path, *site.imports.values()]
        yield from (self.folder / path.expanduser() for path in configured if path)
