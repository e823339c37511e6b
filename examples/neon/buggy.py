"""valfw run leaky_relu relu --backend examples/neon/buggy.py"""

from cross import runner

import valfw

backend = valfw.RemoteBackend("buggy", command=["qemu-aarch64", runner("buggy")])
