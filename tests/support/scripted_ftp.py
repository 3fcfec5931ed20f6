"""A small FTP server for a folder, which can be told to misbehave."""

import posixpath
import socket
import socketserver
import threading
import time
from contextlib import ExitStack, suppress


def unix_line(name, status, is_folder):
    date = time.strftime("%b %d  %Y", time.gmtime(status.st_mtime))
    return f"{'d' if is_folder else '-'}rwxr-xr-x 1 0 0 {status.st_size} {date} {name}"


def dos_line(name, status, is_folder):
    date = time.strftime("%m-%d-%y  %I:%M%p", time.gmtime(status.st_mtime))
    return f"{date}       {'<DIR>         ' if is_folder else f'{status.st_size:14}'} {name}"


def mlsd_line(name, status, is_folder):
    date = time.strftime("%Y%m%d%H%M%S", time.gmtime(status.st_mtime))
    kind = "dir" if is_folder else "file"
    return f"type={kind};size={status.st_size};modify={date};unique={status.st_ino}; {name}"


class ScriptedFtp(socketserver.ThreadingTCPServer):
    """It follows symbolic links and hides that it does, as many servers do."""

    daemon_threads = True

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), _Session)
        self.root, self.line, self.log = root, unix_line, []
        self.replies = {}  # in place of the right ones, by whole command or by verb
        self.on_file = lambda content, data: data.sendall(content)
        self.folder = f"127.0.0.1_{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, path=""):
        return f"ftp://127.0.0.1:{self.server_address[1]}/{path}"

    def sent(self, verb):
        return [line.partition(" ")[2] for line in self.log if line.partition(" ")[0] == verb]

    def close(self):
        self.shutdown()
        self.server_close()


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.cwd, self.offset = "/", 0
        with suppress(OSError), ExitStack() as self.stack:
            self.say("220 Hello")
            for raw in self.rfile:
                self.server.log.append(line := raw.decode(errors="surrogateescape").rstrip("\r\n"))
                verb, _, argument = line.partition(" ")
                given = self.server.replies.get(line) or self.server.replies.get(verb)
                try:
                    self.say(given or self.answer(verb, argument))
                except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
                    self.say("550 No")

    def say(self, reply):
        self.wfile.write(reply.encode(errors="surrogateescape") + b"\r\n")

    def answer(self, verb, argument):
        virtual = posixpath.normpath(posixpath.join(self.cwd, argument))
        path, line = self.server.root / virtual.lstrip("/"), self.server.line
        match verb:
            case "USER":
                return "331 Password"
            case "PASS":
                return "230 Welcome"
            case "TYPE" | "QUIT":
                return "200 Yes"
            case "FEAT" if line is mlsd_line:
                return "211-Features\r\n MLST type*;size*;modify*;unique*;\r\n211 End"
            case "MLST":
                return f"250-Facts\r\n {line(virtual, path.stat(), True)}\r\n250 End"
            case "PWD":
                return f'257 "{self.cwd}"'
            case "CWD":
                self.cwd = virtual if path.is_dir() else self.cwd
                return "250 Yes" if path.is_dir() else "550 No"
            case "PASV":
                self.stack.close()
                self.passive = self.stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                port = self.passive.getsockname()[1]
                # The reply names a decoy, which never sends anything.
                self.stack.enter_context(socket.create_server(("127.0.0.9", port)))
                return f"227 Passive (127,0,0,9,{port >> 8},{port & 255})"
            case "SIZE":
                return f"213 {len(path.read_bytes())}"
            case "MDTM":
                return time.strftime("213 %Y%m%d%H%M%S", time.gmtime(path.stat().st_mtime))
            case "REST":
                self.offset = int(argument)
                return "350 Yes"
            case "LIST" | "MLSD":
                rows = [line(p.name, p.stat(), p.is_dir()) + "\r\n" for p in path.iterdir()]
                content = "".join(rows).encode(errors="surrogateescape")
                return self.send(content, lambda content, data: data.sendall(content))
            case "RETR":
                offset, self.offset = self.offset, 0
                return self.send(path.read_bytes()[offset:], self.server.on_file)
        return "502 Not implemented"

    def send(self, content, how):
        self.say("150 Here it comes")
        with self.passive.accept()[0] as data:
            return how(content, data) or "226 Done"

    def finish(self):
        with suppress(OSError):
            super().finish()
