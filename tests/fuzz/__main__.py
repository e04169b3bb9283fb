"""`python -m tests.fuzz programs 10000`, or `files 100000`: try that many seeds, and print each failure."""

import argparse
import collections
import faulthandler
import gc
import sys
import time

from tests.fuzz import file_trial, program_trial
from tests.support.backends import SETTINGS
from vinea._program import optimization


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["programs", "files"])
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--on", choices=SETTINGS, help="run every program here, not on its seed's backend")
    options = parser.parse_args()
    faulthandler.enable()
    tally = collections.Counter(failed=0)
    for seed in range(options.first, options.first + options.count):
        if seed % 200 == 0:
            # Otherwise the collector spends its time on the frameworks' modules.
            gc.collect()
            gc.freeze()
        if sys.stderr.isatty():
            # After a crash, this is the seed that caused it.
            print(seed, end="\r", file=sys.stderr)
        if options.what == "files":
            failure = file_trial.failure_of(seed, tally)
        else:
            # The verifier doubles the time of lowering.
            optimization.VERIFY_PASSES = seed % 13 == 0
            failure = program_trial.failure_of(seed, options.on or program_trial.setting_of(seed), tally)
        if failure:
            tally["failed"] += 1
            print(failure, flush=True)
    counts = ", ".join(f"{count:,} {name}" for name, count in sorted(tally.items()))
    print(f"{options.count:,} {options.what} in {time.process_time():.0f} s of CPU: {counts}")
    return 1 if tally["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
