"""Serves the current folder to this machine, with the headers that allow shared memory."""

import sys
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class IsolatingHandler(SimpleHTTPRequestHandler):
    def end_headers(self) -> None:
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")
        self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        super().end_headers()


if __name__ == "__main__":
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 8000
    server = ThreadingHTTPServer(("127.0.0.1", port), IsolatingHandler)
    print(f"http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
