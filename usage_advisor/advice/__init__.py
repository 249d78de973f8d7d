"""From the rules' findings to the documents. In reading order:

1. `findings` runs the rules, less the `dismissals`, and `provisional` weighs the doubts about their cuts.
2. `replay` finds the plan, `items` groups findings by their cause, and `ranking` puts them in order.
3. `recommendations` fills the document of `advisor recommend`, with `designs`, `bystanders`, `doubts`,
   `trust` and `uncovered`.
4. `usage` fills that of `advisor usage`, with `readings` and `dependents`. `picking/` answers from it.
5. `report` and `trends` add what only the report shows, and `frames` makes DataFrames.

`reasons` and `effect_words` put records into words.
"""
