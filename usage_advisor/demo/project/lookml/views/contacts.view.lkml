view: contacts {
  sql_table_name: analytics.staging.stg_salesforce__contacts ;;

  dimension: contact_id {
    primary_key: yes
    sql: ${TABLE}.contact_id ;;
  }

  dimension: account_id {
    sql: ${TABLE}.account_id ;;
  }

  dimension: job_title {
    sql: ${TABLE}.job_title ;;
  }

  measure: count {
    type: count
  }
}
