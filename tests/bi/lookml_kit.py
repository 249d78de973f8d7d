"""A shop with LookML beside it."""

from textwrap import dedent

LOOKER = """\n-- Looker Query Context '{"user_id":%d}'"""
ORDERS = "order_id, account_id, amount, discount, channel, coupon, gift_note, ordered_at"


def with_looker(shop, folder="lookml", settings=""):
    """Of `fct_orders`, Looker's users read `order_id` and `amount`; of `dim_accounts`, `name`."""
    shop.source("orders", ORDERS.replace(",", ""))
    shop.source("accounts", "account_id name region tier")
    shop.model("fct_orders", f"select {ORDERS} from {{orders}}")
    shop.model("dim_accounts", "select account_id, name, region, tier from {accounts}")
    looker_ran(shop, "select order_id, amount from {fct_orders}")
    looker_ran(shop, "select name from {dim_accounts}")
    shop.lookml = shop.folder / folder
    shop.lookml.mkdir(exist_ok=True)
    shop.configure(f'{settings}\n[[bi]]\ntool = "looker"\npath = "{folder}"\n')
    return shop


def looker_ran(shop, sql, users=3):
    for user in range(users):
        shop.ran(sql + LOOKER % user, by="looker", days=range(0, 120, 9))


def write(shop, name, text):
    path = shop.lookml / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text).lstrip("\n"))
    return path


def orders_view(shop, body, name="orders.view.lkml"):
    return write(shop, name, f"view: orders {{\n  sql_table_name: marts.fct_orders ;;\n{dedent(body)}\n}}\n")


def kept(shop):
    """The columns of `fct_orders` that nobody reads, and that are not cut all the same."""
    unread = set(ORDERS.split(", ")) - {"order_id", "amount"}
    cuts = shop.advice().cuts
    return {column for column in unread if f"fct_orders.{column}" not in cuts}
