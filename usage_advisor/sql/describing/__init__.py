"""What a statement amounts to, once its names are bound."""
