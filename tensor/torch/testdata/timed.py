"""Times a package for the Go benchmark: timed.py FILE.pt2 TYPE SIZE...

Each line of input has a number of runs, and whether to wait for every one. The answer is the nanoseconds they took.
"""

import sys
import time

import torch
import torch._inductor.codecache  # aoti_load_package uses this module without importing it.

model = torch._inductor.aoti_load_package(sys.argv[1], run_single_threaded=True)
example = torch.zeros([int(size) for size in sys.argv[3:]], dtype=getattr(torch, sys.argv[2]), device="cuda")
stream = torch.cuda.current_stream()
for line in sys.stdin:
    runs, wait_for_each = line.split()
    start = time.perf_counter_ns()
    for _ in range(int(runs)):
        result = model(example)
        if wait_for_each == "true":
            stream.synchronize()
    stream.synchronize()
    print(time.perf_counter_ns() - start, flush=True)
