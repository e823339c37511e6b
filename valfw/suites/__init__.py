"""Suite and known-failures files to tests. It runs in the parent process."""
