"""A stand-in for an API server. It answers every HTTPS GET, /readyz included, with its own name.

Usage: node.py NAME ADDRESS PORT PEM_FILE
"""
import http.server
import ssl
import sys

name, address, port, pem_file = sys.argv[1:]


class Handler(http.server.BaseHTTPRequestHandler):
    timeout = 10

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", str(len(name)))
        self.end_headers()
        self.wfile.write(name.encode())

    def log_message(self, *_):
        pass


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(pem_file)
server = http.server.ThreadingHTTPServer((address, int(port)), Handler)
# Each handshake is left to its connection's thread, so that a silent peer holds up nobody else.
server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
server.serve_forever()
