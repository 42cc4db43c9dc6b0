"""Loaded by the Python processes that a test starts, to log their writes and to break one.

SPY_FAULT is "FAULT NAME N": strike during the Nth write of a file whose name holds NAME.
"""

import os
import resource
import signal
import sys
from pathlib import Path


def watch(log, fault="", name="", number="0"):
    remaining = int(number)

    def hook(event, arguments):
        nonlocal remaining
        if event == "import" and arguments[0] in ("spacy", "torch", "torch._dynamo"):
            os.write(log, f"import {arguments[0]}\n".encode())
        # A file is opened under a ".part" name, filled, and then renamed.
        moment = "open" if fault == "full" else "os.rename"
        if event != moment or not str(arguments[0]).endswith(".part"):
            return
        file = Path(arguments[0]).name
        remaining -= name in file
        if not fault or name not in file or remaining:
            os.write(log, f"write {file}\n".encode())
        elif fault == "full":
            resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
        else:
            signal.raise_signal(signal.Signals[fault])

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background shell ignores it.
    sys.addaudithook(hook)


if "SPY_LOG" in os.environ:
    watch(
        os.open(os.environ["SPY_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT),
        *os.environ.get("SPY_FAULT", "").split(),
    )
