"""python3 -m tunefarm.adapter FILE.py:FUNCTION    # or MODULE:FUNCTION"""

import sys

from .loading import load
from .serving import answer_all
from .streams import take_standard_streams

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    streams = take_standard_streams()
    answer_all(load(sys.argv[1]), *streams)
