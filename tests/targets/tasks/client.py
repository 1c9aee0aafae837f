"""client.py PORT CONNECTIONS: asks each handler in turn on every connection, until it is killed."""
import http.client
import sys
import threading
import time


def ask(number):
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    time.sleep(0.1 * number / int(sys.argv[2]))
    while True:
        for name in ("sixty", "thirty", "ten"):
            connection.request("GET", f"/{name}")
            connection.getresponse().read()


for each in range(int(sys.argv[2])):
    threading.Thread(target=ask, args=[each]).start()
time.sleep(0.1)
print("ready", flush=True)
