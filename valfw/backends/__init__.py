"""The Backend class, and the built-in backends."""
