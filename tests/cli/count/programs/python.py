# Threads, signals, subprocesses, a fork, and a callback through code that libffi generates.
# needs: python3
# run: /usr/bin/python3 python.py

import ctypes
import hashlib
import os
import signal
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor


def digest(seed: int) -> str:
    return hashlib.sha256(zlib.compress(str([n * seed for n in range(20000)]).encode())).hexdigest()


# Before any thread starts: this loop would not notice a signal that another thread took.
alarms = []
signal.signal(signal.SIGALRM, lambda number, _: alarms.append(number))
signal.setitimer(signal.ITIMER_REAL, 0.01)
while not alarms:
    pass

with ThreadPoolExecutor(4) as pool:
    print(list(pool.map(digest, range(8))))
print(alarms, subprocess.run(["tr", "a-z", "A-Z"], input=b"abc", capture_output=True, check=True).stdout)
print(ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(lambda n: n + 1)(41), flush=True)
if os.fork() == 0:
    os._exit(3)
print(os.wait()[1])
