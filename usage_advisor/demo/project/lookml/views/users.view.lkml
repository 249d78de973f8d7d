view: users {
  sql_table_name: analytics.marts.dim_users ;;

  dimension: user_id {
    primary_key: yes
    sql: ${TABLE}.user_id ;;
  }

  dimension: user_role {
    sql: ${TABLE}.user_role ;;
  }

  dimension: legacy_plan_code {
    sql: ${TABLE}.legacy_plan_code ;;
  }

  dimension: is_on_legacy_plan {
    type: yesno
    sql: ${legacy_plan_code} is not null ;;
  }

  dimension_group: signed_up {
    type: time
    timeframes: [raw, date, week, month]
    sql: ${TABLE}.signed_up_at ;;
  }

  measure: count {
    type: count
    drill_fields: [user_id, legacy_plan_code, user_role]
  }

  measure: average_events {
    type: average
    sql: ${TABLE}.event_count ;;
  }
}
