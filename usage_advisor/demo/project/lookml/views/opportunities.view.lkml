view: opportunities {
  sql_table_name: analytics.marts.fct_opportunities ;;

  dimension: opportunity_id {
    primary_key: yes
    sql: ${TABLE}.opportunity_id ;;
  }

  dimension: account_id {
    sql: ${TABLE}.account_id ;;
  }

  dimension: owner_name {
    sql: ${TABLE}.owner_name ;;
  }

  dimension: stage {
    sql: ${TABLE}.stage ;;
  }

  dimension: close_date {
    type: date
    sql: ${TABLE}.close_date ;;
  }

  measure: total_amount {
    type: sum
    sql: ${TABLE}.amount ;;
  }
}
