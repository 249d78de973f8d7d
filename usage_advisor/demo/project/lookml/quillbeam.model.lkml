connection: "snowflake"

include: "/views/*.view.lkml"
include: "/dashboards/*.dashboard.lookml"

explore: accounts {}

explore: contacts {}

explore: events {}

explore: invoices {
  sql_always_where: not ${is_test} ;;
}

explore: opportunities {
  join: accounts {
    sql_on: ${opportunities.account_id} = ${accounts.account_id} ;;
    relationship: many_to_one
  }
}

explore: users {}
