"""A worker with only the standard library. It sends no name and no token: the kernel says who it is."""

import json
import os
import socket

connection = socket.socket(socket.AF_UNIX)
connection.connect(os.path.join(os.environ["SAIDSO_HOME"], "saidso.sock"))
stream = connection.makefile("rw", encoding="utf-8")


def call(method, **params):
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=stream, flush=True)
    reply = json.loads(stream.readline())
    if "error" in reply:
        raise SystemExit(f"{reply['error']['data']['code']}: {reply['error']['message']}")
    return reply["result"]


dispatch = call("brief")["dispatch"]
call("heartbeat", phase="shouting")
call("worker_done", dispatch=dispatch["id"], outcome="succeeded", summary=dispatch["task"].upper())
