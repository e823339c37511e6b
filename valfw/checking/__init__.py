"""`valfw.check` and `valfw.assert_close`: an operator, a kernel and cases, from one example."""
