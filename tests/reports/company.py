"""A small warehouse with every kind of reader, for questions whose true answers are known."""

from tests.kit import with_users

CROWD = [f"user{n:02}" for n in range(35)]


def with_company(shop):
    """`dim_users.spare` is unused, though a monitor names it and two people peeked."""
    with_users(shop, config={"meta": {"owner": "growth"}}, meta={"owner": "growth"})
    shop.source("orders", "id user_id amount")
    shop.model("stg_orders", "select id as order_id, user_id, amount from {orders}", key="order_id")
    shop.model("fct_orders", "select order_id, user_id, amount from {stg_orders}", key="order_id")
    shop.model("rpt_revenue", "select user_id, sum(amount) as revenue from {fct_orders} group by 1")
    shop.manifest["exposures"]["board"] = {
        "name": "board",
        "label": "Board pack",
        "owner": {"name": "Priya"},
        "depends_on": {"nodes": ["model.shop.rpt_revenue"]},
    }
    shop.ran("select count(spare), count(email) from {dim_users}", by="monte_carlo")
    shop.ran("select * from {dim_users} limit 10", by=["flo", "gus"], days=[3])
    shop.ran("select order_id, amount from {fct_orders}", by=CROWD, days=[1])
    shop.ran("select order_id, amount from {fct_orders}", by="hal", days=[20, 30])
    shop.ran("select amount from {fct_orders} where amount > 5", by="ida", days=[100])
    join = "select email, amount from {fct_orders} join {dim_users} using (user_id)"
    shop.ran(join, by="ana", days=4)
    shop.ran(join + """\n-- Looker Query Context '{"user_id":7}'""", by="looker", days=3)
    dashboard = '/* {"client":"Metabase","queryType":"native","userId":3,"dashboardId":14} */ '
    shop.ran(dashboard + "select user_id, revenue from {rpt_revenue}", by="metabase", days=6)
    shop.ran("select goal from db.sheets.targets where team = 'CANARY'", by="hal", days=2)
    return shop
