"""dbt's profile: found and rendered as dbt does."""

import json
import os

import pytest
import yaml
from dbt.config.renderer import ProfileRenderer
from dbt_common.context import set_invocation_context

from connectors.dbt.files import find_manifest
from connectors.dbt.profile import load_target
from connectors.errors import InputError

VARIABLES = {
    "PORT": "5432",
    "FLAG": "True",
    "KEY": json.dumps({"private_key": "a\nb", "id": 7}),
    "DIGITS": "00123",
    "DBT_ENV_SECRET_WORD": "s3cret",
}
TEMPLATES = [
    *("plain", "443", "", "two\nlines\n", 443, True, None, "{{ 1 + 1 }}", "{{ nothing }}x", "{# note #}a"),
    *(f"{{{{ env_var('{name}') }}}}" for name in VARIABLES),
    "{{ env_var('PORT') | as_number }}",
    "{{ '443' | as_number }}",
    "{{ env_var('PORT') | int }}",
    "{{ env_var('PORT') | as_text }}",
    "port {{ env_var('PORT') | as_number }}",
    "{{ env_var('FLAG') | as_bool }}",
    "{{ (env_var('FLAG') == 'True') | as_bool }}",
    "{{ env_var('KEY') | as_native }}",
    "{{ env_var('DIGITS') | as_native }}",
    "{{ env_var('UNSET', '') }}",
    "{{ env_var('UNSET', default=8) }}",
    "{{ fromjson(env_var('KEY')) }}",
    "{{ fromjson(env_var('KEY'))['private_key'] }}",
    "{{ fromjson('{', 'fallback') }}",
    "{{ tojson({'b': 1, 'a': 2}, sort_keys=true) }}",
    "{{ fromyaml('a: [1]').a }}",
    "{{ toyaml({'b': 1, 'a': 2}) }}",
    "{{ modules.re.sub('[0-9]', 'x', env_var('PORT')) }}",
    "dbt_{{ modules.datetime.date(2026, 1, 2).strftime('%Y') }}",
    "{{ modules.pytz.timezone('UTC').zone }}",
    "{{ local_md5('a')[:8] }}",
    "{{ var('where', 'dev') }}",
    "{{ zip([1], [2]) | list }} {{ set([1, 1]) | length }}",
    "{% set all = [] %}{% do all.append('a') %}{{ all | join }}{{ log('hello') }}",
    "{% if env_var('FLAG') %}yes{% else %}no{% endif %}",
    {"nested": ["{{ env_var('PORT') | as_number }}"]},
]


def write_profile(folder, **outputs):
    profile = {"target": next(iter(outputs)), "outputs": outputs}
    (folder / "profiles.yml").write_text(yaml.safe_dump({"quillbeam": profile}))


def test_it_renders_as_dbts_own_renderer_does(project, monkeypatch):
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)
    target = {f"key_{n}": template for n, template in enumerate(TEMPLATES)} | {"password": "a{{b{%"}
    write_profile(project, dev=target)
    set_invocation_context(os.environ)
    assert dict(load_target(project)) == ProfileRenderer({}).render_data(target)


def test_only_the_keys_that_are_used_must_render(project):
    write_profile(
        project, dev={"user": "ana", "tag": "{{ invocation_id }}", "schema": "{{ env_var('UNSET') }}"}
    )
    target = load_target(project)
    assert (target["user"], len(target["tag"])) == ("ana", 36)
    with pytest.raises(InputError, match=r"`schema` in .* needs the environment variable UNSET"):
        target["schema"]


def test_the_longer_prefix_wins_and_the_shell_wins_over_dotenv(project, tmp_path, monkeypatch):
    def user():
        return load_target(project)["user"]

    write_profile(project, **{name: {"user": name} for name in ("dev", "ci", "prod", "qa")})
    assert user() == "dev"
    (project / ".env").write_text("# saved\nexport DBT_TARGET='ci'\nWHO=\"bo\"\n")
    assert user() == "ci"
    monkeypatch.setenv("DBT_TARGET", "prod")
    assert user() == "prod"
    monkeypatch.setenv("DBT_ENGINE_TARGET", "qa")
    assert user() == "qa"
    monkeypatch.setenv("DBT_ENGINE_PROFILES_DIR", str(tmp_path))
    write_profile(tmp_path, qa={"user": "{{ env_var('WHO') }}"})
    assert user() == "bo"
    monkeypatch.setenv("DBT_ENGINE_PROFILE", "another")
    assert load_target(project) is None


def test_the_target_folder_may_be_set_by_a_variable(project, monkeypatch):
    (project / "target").rename(project / "out")
    monkeypatch.setenv("DBT_TARGET_PATH", "out")
    assert find_manifest(project) == project / "out/manifest.json"


def test_dotenv_reaches_the_clients_and_leaves_the_process_as_it_was(bigquery, advisor):
    (bigquery.folder / ".env").write_text("GOOGLE_APPLICATION_CREDENTIALS=lost.json")
    bigquery.profile(method="oauth")
    assert "lost.json was not found" in advisor("sync", status=3).err
    assert "GOOGLE_APPLICATION_CREDENTIALS" not in os.environ


def test_a_fault_is_named_and_quotes_nothing(project, tmp_path):
    (project / "profiles.yml").unlink()
    assert load_target(project) is None
    (tmp_path / ".dbt").mkdir()
    write_profile(tmp_path / ".dbt", dev={})
    with pytest.raises(InputError, match="no target `ci`"):
        load_target(project, "ci")
    for value in ("horse: [", "!!int horse", "2024-13-45", '"{{ 1 / 0 }}horse"'):
        (project / "profiles.yml").write_text(f"quillbeam:\n outputs:\n  default:\n   token: {value}")
        with pytest.raises(InputError, match=r"profiles\.yml") as error:
            dict(load_target(project))
        assert "horse" not in str(error.value)
