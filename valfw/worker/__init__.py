"""The process that loads users' code and runs cases. It may die."""
