"""Every timing beside its peers: python -m benchmarks.speed [GROUP...]"""

import sys
from importlib import import_module

from benchmarks.timing import HEADER

GROUPS = ("selection", "paths", "survival", "genome", "reading", "mixed", "interfaces")

if __name__ == "__main__":
    for group in sys.argv[1:] or GROUPS:
        print(f"\n{group}\n\n{HEADER}")
        import_module(f"benchmarks.{group}").run()
