"""`make docs`: write the rule reference from the rules' docstrings."""

from pathlib import Path

from usage_advisor.rules import CATEGORIES, all_rules

PAGE = Path(__file__).parents[1] / "docs/rules.md"


def reference():
    blocks = [
        "# Rules",
        "<!-- Written by `make docs`, from the docstrings in usage_advisor/rules. -->",
        "Thresholds, and `disabled_rules`, are in [advisor.toml](configuration.md).",
    ]
    for category in CATEGORIES:
        blocks.append(f"## {category.capitalize()}")
        blocks += [f"### {r.name}\n\n{r.doc}" for r in all_rules().values() if r.category == category]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
