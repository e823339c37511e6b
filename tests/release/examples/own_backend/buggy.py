"""valfw run softmax --backend buggy.py"""

from model import softmax

import valfw

backend = valfw.Backend("buggy")
backend.function("softmax", dtypes=["f32"])(softmax)
