-- Each case cuts `note`. The text between « and » goes, and that between ⟦ and ⟧ comes.

-- case: its line and comment
select
  order_id, -- key
«  note, -- free text
»  amount
from ORDERS

-- case: last item
select
  order_id«,» -- key
«  note
»from ORDERS

-- case: leading commas
select
    order_id
«  , note
»  , amount
from ORDERS

-- case: first of leading commas
select
«    note
»  «, »amount
from ORDERS

-- case: one line
select order_id, «note, »amount from ORDERS

-- case: end of one line
select order_id«, note» from ORDERS

-- case: trailing comma
select
  order_id,
«  note,
»from ORDERS

-- case: many lines
select
  order_id,
«  case when amount > 1
    then 'a, b' end as note,
»  amount
from ORDERS

-- case: macro inside
select
«  {{ cents('amount') }} as note,
»  {{ cents('user_id') }} as b
from ORDERS

-- case: is distinct from
select amount is distinct from 1 as a«, note» from ORDERS

-- case: through stars, and further up
with a as (select order_id«, note» from ORDERS),
b as (select order_id«, note» from a), C as (select b.* from b)
select * from c

-- case: subquery
select * from (select order_id«, note» from ORDERS) as o

-- case: ordinals
select «max(note) as note, »status, count(*) as n from ORDERS group by «2»⟦1⟧ order by «3»⟦2⟧

-- case: macro's ordinals
select status«, max(note) as note», count(*) as n from ORDERS {{ group_by(1) }}

-- case: union
select «note, »order_id from ORDERS union all
(select «name, »user_id from USERS) order by «2»⟦1⟧

-- case: union in a CTE
with u as (select order_id«, note» from ORDERS union all select 1«, null»)
select * from u

-- case: both branches
select
  order_id,
{% if var('a') %}
«  note,
»{% else %}
«  'x' as note,
»{% endif %}
  amount
from ORDERS

-- case: own comma
select order_id {%- if not var('a') -%} «, note »{%- endif %}, amount from ORDERS

-- case: an if in the item
select «{% if var('a') %} 1 {% else %} 2 {% endif %} as note, »amount from ORDERS

-- case: skipped union
select order_id«, note» from ORDERS
{% if var('b') %}union all select user_id«, name» from USERS{% endif %}

-- case: incremental
{{ config(materialized='incremental') }}
select order_id«, note» from ORDERS {# why #}
{% if is_incremental() %}where order_id >= (select min(t.order_id) from {{ this }} t){% endif %}

-- case: beside a loop
select
«  note,
»{% for n in [1, 2] %}  amount * {{ n }} as a{{ n }},
{% endfor %}  order_id
from ORDERS

-- case: before an empty macro
select
  order_id«,»
«  note
»  {{ nothing() }}
from ORDERS

-- case: only stars
with o as (select * from ORDERS)
select« * »⟦
    order_id,
    user_id,
    amount,
    status,
    ordered_on
⟧from o where note > ''

-- case: qualified star
select
  «o.*»⟦o.order_id,
  o.user_id,
  o.amount,
  o.status,
  o.ordered_on⟧,
  u.name
from ORDERS o join USERS u using (user_id)

-- case: star with exclude
select
  «* exclude (amount, status, ordered_on)»⟦order_id,
  user_id⟧
from ORDERS

-- case: dbt_utils.star
select {{ dbt_utils.star(ref('stg_orders')⟦, except=['note']⟧) }} from ORDERS

-- case: dbt_utils.star with an empty list
select {{ dbt_utils.star(from=ref('stg_orders'), except=[⟦'note'⟧]) }} from ORDERS

-- case: dbt_utils.star with an alias and a list
select
  u.region,
  {{- dbt_utils.star(from=ref('stg_orders'), except=["AMOUNT"⟦, "note"⟧], relation_alias='o') }}
from ORDERS o left join USERS u using (user_id)

-- case: dbt_utils.star in a CTE, with a list of lines
with o as (
  select
    {{ dbt_utils.star(
      ref('stg_orders'),
      except=[
        'ordered_on',
⟦        'note',
⟧      ],
    ) }},
    1 as one
  from ORDERS
)
select * from o

-- case: its line and Jinja comment
select
  order_id, {# key #}
«  note, {# free text #}
»  amount
from ORDERS
