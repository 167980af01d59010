"""DAX: its syntax, and the fields that a formula uses."""
