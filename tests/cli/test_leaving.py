import subprocess
import sys


def test_leaving_quickly_loses_no_output_thread_clean_up_or_status():
    code = """
import atexit, sys, threading
from paracap import cli

def run(arguments):
    sys.modules["torch"] = sys
    atexit.register(print, "clean-up", end="")
    threading.Timer(0.2, print, ["thread"]).start()
    return 3

cli.run = run
cli.main()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "thread\nclean-up")
