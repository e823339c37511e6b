import sys

from valfw.cli import main

sys.exit(main())
