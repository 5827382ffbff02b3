"""Run a command beside fake-gcs-server and Azurite: clouds.py COMMAND [ARGUMENT...].

Both are taken from the PATH, listen on free loopback ports, keep their data in
memory, and end with the command.
"""

import base64
import contextlib
import os
import signal
import subprocess
import sys
import tempfile

from emulator import await_port, free_port

ACCOUNT = "testing"  # as in internal/storage/cloudtest


def run(command: list[str]) -> int:
    """Start the emulators, run the command, and return its exit code."""
    gcs, azure = free_port(), free_port()
    emulators = {
        gcs: f"fake-gcs-server -scheme http -host 127.0.0.1 -port {gcs} -backend memory -log-level error",
        azure: f"azurite-blob --blobHost 127.0.0.1 --blobPort {azure} --inMemoryPersistence"
        " --disableTelemetry --skipApiVersionCheck --silent",
    }
    environment = os.environ | {
        "AZURITE_ACCOUNTS": f"{ACCOUNT}:{base64.b64encode(ACCOUNT.encode()).decode()}",
        "HUDI_SENTINEL_TEST_GCS_PORT": str(gcs),
        "HUDI_SENTINEL_TEST_AZURITE_PORT": str(azure),
    }
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        for port, line in emulators.items():
            emulator = stack.enter_context(
                subprocess.Popen(line.split(), env=environment, cwd=scratch, stdin=subprocess.DEVNULL)
            )
            stack.callback(emulator.kill)
            if not await_port(port, emulator):
                sys.exit(f"This did not start: {line}")
        return subprocess.call(command, env=environment)


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    sys.exit(run(sys.argv[1:]))
