"""Rules that say what to cut. They run after `promote`, whose advice may need what nobody reads yet."""
