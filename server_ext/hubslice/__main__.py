"""`python -m hubslice` prints usage and quota."""

import sys

try:
    from hubslice import quota, usage
except ImportError as error:
    sys.exit(str(error))

print(usage(), quota(), sep="\n")
