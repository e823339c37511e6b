"""The classes that users' backends are made from. They run in the worker."""
