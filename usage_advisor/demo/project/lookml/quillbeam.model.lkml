connection: "snowflake"

include: "/views/*.view.lkml"
include: "/dashboards/*.dashboard.lookml"

explore: accounts {}

explore: contacts {
  join: accounts {
    sql_on: ${contacts.account_id} = ${accounts.account_id} ;;
    relationship: many_to_one
  }
}

explore: events {}

explore: invoices {
  sql_always_where: not ${is_test} ;;
}

explore: opportunities {}

explore: users {}
