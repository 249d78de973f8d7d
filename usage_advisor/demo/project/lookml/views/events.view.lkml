view: events {
  sql_table_name: analytics.marts.fct_product_events ;;

  dimension: event_id {
    primary_key: yes
    sql: ${TABLE}.event_id ;;
  }

  dimension_group: occurred {
    type: time
    timeframes: [raw, date, week, month]
    sql: ${TABLE}.occurred_at ;;
  }

  measure: documents_edited {
    type: sum
    sql: ${TABLE}.documents_edited ;;
  }
}
