"""The log, tied to the project's models. `roles` tells consumers from machinery; `traffic` sorts by it."""
