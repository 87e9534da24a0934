"""Connects four times a second and never retries. Every five seconds it prints its running totals.

Totals, because EC2 keeps only the last 64 KB of an instance's console. Times are seconds since 1970.

Usage: client.py HOST PORT
"""
import http.client
import json
import random
import socket
import ssl
import sys
import time

host, port = sys.argv[1], int(sys.argv[2])
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE  # the nodes sign their own certificates
totals = {"at": 0, "tried": 0, "failed": 0, "lastFailure": 0, "nodes": {}}


def ask_one_address() -> str:
    """Given the name, http.client would go on to the next address, and so hide a failure."""
    address = random.choice(socket.gethostbyname_ex(host)[2])
    connection = http.client.HTTPSConnection(address, port, timeout=3, context=tls)
    try:
        connection.request("GET", "/readyz")
        return connection.getresponse().read().decode()
    finally:
        connection.close()


while True:
    now = int(time.time())
    totals["tried"] += 1
    try:
        node = ask_one_address()
        totals["nodes"].setdefault(node, {"first": now})["last"] = now
    except (OSError, http.client.HTTPException):
        totals["failed"] += 1
        totals["lastFailure"] = now
    if now - totals["at"] >= 5:
        totals["at"] = now
        print("fairlead-selftest", json.dumps(totals), flush=True)
    time.sleep(0.25)
