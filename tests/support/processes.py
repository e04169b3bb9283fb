"""Runs Python in a fresh process."""

import subprocess
import sys
import textwrap


def run_python(source, *args, timeout=300, **options):
    """Run `source`, demand success, and return what it printed."""
    command = [sys.executable, "-c", textwrap.dedent(source), *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
