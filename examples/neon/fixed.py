"""valfw run leaky_relu relu --backend examples/neon/fixed.py"""

from cross import runner

import valfw

backend = valfw.RemoteBackend("fixed", command=["qemu-aarch64", runner("fixed")])
