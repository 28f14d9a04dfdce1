"""Reports a task as done with pylsp_jsonrpc: report.py SOCKET SUMMARY"""
import socket
import sys
import threading

from pylsp_jsonrpc.endpoint import Endpoint
from pylsp_jsonrpc.exceptions import JsonRpcException
from pylsp_jsonrpc.streams import JsonRpcStreamReader, JsonRpcStreamWriter

connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
endpoint = Endpoint({}, JsonRpcStreamWriter(connection.makefile("wb")).write)
reader = threading.Thread(target=JsonRpcStreamReader(connection.makefile("rb")).listen, args=(endpoint.consume,))
reader.start()

try:
    endpoint.request("wait").result()
except JsonRpcException as error:
    print(error.data["code"])
print(endpoint.request("worker_done", {"outcome": "succeeded", "summary": sys.argv[2]}).result()["dispatch"]["state"])

connection.shutdown(socket.SHUT_WR)
reader.join()
