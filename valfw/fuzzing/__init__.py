"""`valfw fuzz`: a search for cases that a kernel gets wrong."""
