"""`python -m benchmarks.kafka [throughput] [latency] [state]`"""

import sys

from benchmarks.kafka import PARTS, main

main(sys.argv[1:] or PARTS)
