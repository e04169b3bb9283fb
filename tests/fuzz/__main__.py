"""`python -m tests.fuzz programs 10000`, or `files 100000`: try that many seeds, and print each failure.

Ctrl-C stops early, and still prints the counts.
"""

import argparse
import collections
import contextlib
import faulthandler
import gc
import resource
import sys
import time

from tests.fuzz import file_trial, program_trial
from tests.support.backends import SETTINGS
from vinea._program import optimization

# A forged file can be a valid program that asks for all of the machine's memory.
_MOST_BYTES = 3 * 2**30


def failure_of(seed, options, tally):
    if seed % 200 == 0:
        # Otherwise the collector spends its time on the frameworks' modules.
        gc.collect()
        gc.freeze()
    if sys.stderr.isatty():
        # After a crash, this is the seed that caused it.
        print(seed, end="\r", file=sys.stderr)
    if options.what == "files":
        return file_trial.failure_of(seed, tally)
    # The verifier is slow, so only a share has it.
    optimization.VERIFY_PASSES = seed % 13 == 0
    return program_trial.failure_of(seed, options.on or program_trial.setting_of(seed), tally)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["programs", "files"])
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--on", choices=SETTINGS, help="run every program here, not on its seed's backend")
    options = parser.parse_args()
    faulthandler.enable()
    if options.what == "files":
        resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))
    tally, done = collections.Counter(failed=0), 0
    with contextlib.suppress(KeyboardInterrupt):
        for seed in range(options.first, options.first + options.count):
            if failure := failure_of(seed, options, tally):
                tally["failed"] += 1
                print(failure, flush=True)
            done += 1
    counts = "; ".join(f"{count:,} {name}" for name, count in sorted(tally.items()))
    print(f"{done:,} {options.what} in {time.process_time():.0f} s of CPU: {counts}")
    return 1 if tally["failed"] or done < options.count else 0


if __name__ == "__main__":
    sys.exit(main())
