"""How far a careful kernel may be from a reference. It runs in the worker."""
