"""The search behind `valfw.spec.pairwise`."""
