"""Following advice until it is done: deprecations, each item's fate, and what came of it."""
