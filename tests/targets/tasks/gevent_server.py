"""A server whose handlers wait for 60, 30 and 10 ms. Prints its port."""
from gevent import sleep
from gevent.event import Event
from gevent.pywsgi import WSGIServer


def sixty():
    sleep(0.06)


def thirty():
    Event().wait(0.03)


def ten():
    sleep(0.01)


def application(environment, respond):
    globals()[environment["PATH_INFO"][1:]]()
    respond("200 OK", [])
    return []


server = WSGIServer(("127.0.0.1", 0), application, log=None)
server.start()
print(server.server_port, flush=True)
server.serve_forever()
