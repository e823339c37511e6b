"""YAML to rows. It runs in the parent process, and needs no operator."""
