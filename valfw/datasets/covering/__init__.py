"""The search behind `valfw.datasets.pairwise`."""
