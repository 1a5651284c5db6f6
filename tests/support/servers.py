"""Servers on loopback that the tests start, and stop by their process groups."""

import contextlib
import os
import signal
import socket
import subprocess
import time

HOST = "127.0.0.1"


def free_port():
    with socket.socket() as listener:
        listener.bind((HOST, 0))
        return listener.getsockname()[1]


def kill(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextlib.contextmanager
def running(command, log, ready, **how):
    """Yield the process once its log has the text `ready`."""
    with log.open("w") as out:
        process = subprocess.Popen(
            list(map(str, command)), stdout=out, stderr=subprocess.STDOUT, start_new_session=True, **how
        )
    try:
        wait_for(ready, log, process)
        yield process
    finally:
        kill(process)


def wait_for(text, log, process, after=0):
    wait_until(lambda: text in log.read_text()[after:], log, process)


def wait_until(condition, log, process):
    end = time.monotonic() + 400
    while not condition():
        assert process.poll() is None and time.monotonic() < end, log.read_text()[-5000:]
        time.sleep(0.05)
