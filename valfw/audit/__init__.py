"""Would a suite notice? Plants faults in a right kernel, and runs the suite's cases on it."""
