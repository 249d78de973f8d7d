"""The store never keeps a credential, and masking one hides nothing that a statement reads."""

import pytest

from connectors.catalog import Table
from connectors.credentials import without_credentials
from connectors.duck import connect
from tests.kit import Advice, advisor, with_users
from usage_advisor.history import store as stores

SECRETS = {
    "snowflake": [
        "copy into 's3://b/x' from t credentials=(aws_key_id='CANARY-id' aws_secret_key='CANARY/+1')",
        "create stage s url='azure://a/c' credentials=(azure_sas_token='?sv=1&sig=CANARY')",
        "copy into t from @s encryption=(type='AWS_CSE' master_key = 'CANARY123=')",
        "create user ana password = 'CANARY'",
        r"alter user ana set password = 'it\'s CANARY'",
        "alter user ana set password = $$CANARY$$",
        'create or replace user ana login_name = a password="CANARY"',
        "create user ana password=CANARY",
        "create secret s type = generic_string secret_string = 'CANARY-value'",
        "create security integration i oauth_client_secret = 'CANARY-value'",
        "select decrypt_raw(a, to_binary('CANARY0123', 'hex'), iv) from t",
        "set pw = 'CANARY'",
        "set api_key = 'CANARY-value'",
        "select decrypt(to_binary(email), 'CANARY') from t",
        "select * from users where api_token = 'CANARY-value'",
        "select call_api(object_construct('Authorization', 'Bearer CANARY-value'))",
        """select parse_json('{"user": "a", "password": "CANARY two"}')""",
        "select f('postgresql://ana:CANARY@host/db')",
        "select f('Server=x;Uid=a;Pwd={CANARY;1};')",
        "select f('https://h/x?X-Amz-Credential=CANARY&X-Amz-Signature=CANARY')",
        "select f('https://hooks.slack.com/services/T0/B0/CANARY')",
        "select f('eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.CANARY')",
        "select f('ghp_CANARY0123456789abcdef')",
        "select f('-----BEGIN PRIVATE KEY-----\nCANARY\n-----END PRIVATE KEY-----')",
        "select 1 -- it's password=CANARY",
        "select 1 /* copy into t from @s credentials=(aws_secret_key='CANARY-value') */",
        "execute immediate 'alter user a set password = ''CANARY'''",
        "execute immediate 'execute immediate ''alter user a set password = ''''CANARY'''''''",
        "begin let secret varchar := 'CANARY-value'; end",
        'create procedure p() language python as $$\nimport x\nx.login(password="CANARY")$$',
        "create user ana password = 'CANARY cut sho",
        "get azure://a.blob/c?sv=1&sig=CANARY file:///tmp",
    ],
    "bigquery": [
        'select f(api_key => "CANARY-value")',
        "select aead.decrypt_string(k, c, b'CANARY')",
        'create function f() returns string language js as """\nreturn get({token: "CANARY-value"})"""',
    ],
    "postgres": [
        "create role ana login encrypted password 'CANARY'",
        "insert into users (name, password) values ('a', 'CANARY-1'), ('b', 'CANARY-2')",
        "select vault.create_secret('CANARY-value')",
        "copy t from program 'curl -u ana:CANARY https://h'",
        "alter role ana password E'CANARY'",
        "create user mapping for ana server s options (user 'a', password 'CANARY')",
        "select * from dblink('host=h user=a password=CANARY', 'select 1') as t(a int)",
        "create subscription s connection 'host=h password=''CANARY two''' publication p",
        "do $x$ begin perform pgp_sym_encrypt(a, 'CANARY'); end $x$",
    ],
    "redshift": [
        "copy t from 's3://b' credentials 'aws_access_key_id=CANARY;aws_secret_access_key=CANARY'",
        "unload ('select 1') to 's3://b' access_key_id 'CANARY-id' secret_access_key 'CANARY-key'",
    ],
    "mysql": ["create user 'a'@'%' identified by 'CANARY'"],
}


@pytest.mark.parametrize(("dialect", "sql"), [(d, sql) for d, texts in SECRETS.items() for sql in texts])
def test_a_credential_is_masked(dialect, sql):
    masked = without_credentials(sql, dialect)
    assert "CANARY" not in masked
    assert (len(masked), masked.count("'"), masked[:4]) == (len(sql), sql.count("'"), sql[:4])


@pytest.mark.parametrize(
    "sql",
    [
        "call encrypt_table('db.marts.dim_users')",
        "select decrypt(a, b), 'a long label' from t",
        "select a from t where kind = 'token' and long_column = 'reset_password' or other = 'x'",
        'select 1 from a join b on "A"."TOKEN" = "LONG_ALIAS"."TOKEN" and a.password=b.password',
        'select "password: last reset" from t',
        "select iff(token = 'ETH', 1, 0), token_type = 'refreshable' from t",
        "execute immediate 'select 1 from a join b on a.token=b.token where k = ''token'' and col = ''y'''",
        "create function get_token() returns text as 'select token from db.s.sessions'",
        "select 1 from t where url = 'https://example.com/a?page=2'",
        "update db.s.users set password = new_password",
    ],
)
def test_what_only_looks_like_one_stays(sql):
    assert without_credentials(sql, "snowflake") == sql


def everything_in(folder):
    """The files' bytes, and the store's values, which its bytes may hold compressed."""
    with connect(str(folder / "usage.duckdb"), read_only=True) as db:
        tables = [name for (name,) in db.execute("show tables").fetchall()]
        values = [db.execute(f"from {name}").fetchall() for name in tables]
    return repr(values).encode() + b"".join(p.read_bytes() for p in folder.rglob("*") if p.is_file())


def test_none_reaches_the_store_or_its_cache_and_their_statements_still_count(shop):
    with_users(shop).configure('[[actors.tools]]\nname = "app"\nkind = "job"\nmark = "app: [^ ]+"\n')
    for sql in SECRETS["snowflake"]:
        shop.ran(sql, by="ana", days=1)
    shop.ran("select decrypt(spare, 'CANARY') from {dim_users}", query_tag="app: https://a:CANARY@host")
    shop.write_project()
    advisor("import", shop.write_log())
    with stores.writing(shop.folder / ".advisor/usage.duckdb") as store:
        store.save_catalog({"db.s.v": Table("db.s.v", {}, definition="select decrypt(a, 'CANARY') from t")})
    assert "dim_users.spare" not in Advice(advisor("recommend", "--format", "json").json).cuts
    assert b"CANARY" not in everything_in(shop.folder / ".advisor")
