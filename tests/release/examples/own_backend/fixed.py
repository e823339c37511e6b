"""valfw run softmax --backend fixed.py"""

from model import fixed_softmax

import valfw

backend = valfw.Backend("fixed")
backend.function("softmax", dtypes=["f32"])(fixed_softmax)
