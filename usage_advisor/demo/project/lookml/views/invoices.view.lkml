view: invoices {
  sql_table_name: analytics.marts.fct_invoices ;;

  dimension: invoice_id {
    primary_key: yes
    sql: ${TABLE}.invoice_id ;;
  }

  dimension: status {
    sql: ${TABLE}.status ;;
  }

  dimension: is_test {
    type: yesno
    sql: ${TABLE}.is_test ;;
  }

  dimension_group: invoiced {
    type: time
    timeframes: [raw, date, week, month]
    sql: ${TABLE}.invoiced_at ;;
  }

  measure: total_amount {
    type: sum
    sql: ${TABLE}.amount ;;
  }
}
