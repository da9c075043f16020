#!/usr/bin/env @PYTHON@
"""Written by `dagferry datax-shim`: runs DataX jobs with dagferry, under Python 2 or 3."""

import os
import sys

DAGFERRY = b"@DAGFERRY@"
# The datax.py that takes the jobs whose plugins dagferry lacks. Empty for none.
FALLBACK = b"@FALLBACK@"

if __name__ == "__main__":
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    os.putenv("DAGFERRY_DATAX_LOGS", os.path.join(home, "log"))
    if FALLBACK:
        os.putenv(b"DAGFERRY_FALLBACK_SCRIPT", FALLBACK)
        os.putenv("DAGFERRY_FALLBACK_PYTHON", sys.executable)
    try:
        os.execv(DAGFERRY, ["dagferry", "sync"] + sys.argv[1:])
    except OSError as error:
        sys.stderr.write(
            "Cannot start dagferry. If it has moved, run `dagferry datax-shim` again.\n"
        )
        sys.exit(str(error))
