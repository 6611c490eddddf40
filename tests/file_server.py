"""A loopback file server whose next answers can be made to go wrong."""

from http.server import BaseHTTPRequestHandler, HTTPServer


class FileServer(HTTPServer):
    def __init__(self, cache):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.cache, self.files, self.faults = cache, {}, []


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        fault = self.server.faults.pop() if self.server.faults else None
        if isinstance(fault, int):
            return self.send_error(fault)
        content = b"<html>Sign in</html>" if fault == "html" else self.server.files[self.path[1:]]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "halfway" else content)

    def log_message(self, *_):
        pass
