"""What users write: YAML documents, the values of columns, and expressions. Both processes."""
