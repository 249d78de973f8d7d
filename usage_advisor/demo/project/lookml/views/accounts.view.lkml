view: accounts {
  sql_table_name: analytics.marts.dim_accounts ;;

  dimension: account_id {
    primary_key: yes
    sql: ${TABLE}.account_id ;;
  }

  dimension: account_name {
    sql: ${TABLE}.account_name ;;
  }

  dimension: owner_name {
    sql: ${TABLE}.owner_name ;;
  }

  dimension: region {
    sql: ${TABLE}.region ;;
  }

  dimension: employee_count {
    type: number
    sql: ${TABLE}.employee_count ;;
  }

  dimension: mrr {
    type: number
    sql: ${TABLE}.mrr ;;
  }

  dimension: created_at {
    type: date_time
    sql: ${TABLE}.created_at ;;
  }
}
