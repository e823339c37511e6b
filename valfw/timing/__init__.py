"""How long a call takes. Start at `measure.measure`, with a stopwatch for the device."""
