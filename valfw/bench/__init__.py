"""`valfw bench`: which cases to time, and the rounds in which they take turns."""
