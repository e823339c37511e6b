"""valfw run exp --backend examples/opencl/fixed.py"""

import valfw

backend = valfw.OpenCLBackend("fixed")
program = backend.program("fixed.cl")


@backend.kernel("exp", dtypes=["f32"], memory=["contiguous", "offset"], inplace=True)
def exp(x, out):
    program.launch("exp4", (x.size + 3) // 4, 64, x, out, x.size)
