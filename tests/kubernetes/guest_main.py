"""What the guest runs: its end of the tunnel. Usage: guest_main.py ADDRESS"""
import itertools
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

from tunnel import COMMANDS, Tunnel


def main(address):
    assert "PICKET_IN_GUEST" in os.environ, "this changes the whole machine, and is for a guest"
    out = Path(os.environ["GUEST_OUT"])
    tunnel = Tunnel(out / "to-guest", out / "to-host")

    def obey(script):
        done = subprocess.run(["sh", "-ec", script], stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, errors="replace")
        tunnel.send(COMMANDS, json.dumps([done.returncode, done.stdout]).encode())

    subprocess.run(["ip", "address", "add", address, "dev", "lo"], check=True)
    listener = socket.create_server((address, 443))
    threading.Thread(target=tunnel.serve, daemon=True, args=[
        lambda script: threading.Thread(target=obey, args=[script]).start()]).start()
    for number in itertools.count(COMMANDS + 1):
        tunnel.carry(number, listener.accept()[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
