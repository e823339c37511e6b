"""The built-in operators, a file a family. Every file here is loaded."""
