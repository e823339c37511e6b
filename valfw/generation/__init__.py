"""Makes a suite from an operator's dimensions. It runs in the parent process."""
