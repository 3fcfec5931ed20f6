"""From a body as it was sent to the body itself, with its digest."""

import hashlib
import os
from contextlib import closing

from sitecomb import limits, urls
from sitecomb.engine import sitemaps
from sitecomb.engine.content import Body
from sitecomb.model import Capture, Problem, Reason, Task
from sitecomb.read import coding, headers
from sitecomb.store.staging import Spool, Staging
from sitecomb.units import show_size

_IN_MEMORY = 8 << 20


def decode(task: Task, capture: Capture, staging: Staging) -> Body | Problem:
    if isinstance(sent := capture.body, bytes) and not coding.declared(capture.head):
        return Body(sent, len(sent), hashlib.sha256(sent).hexdigest(), sent[: coding.PEEK])
    digest, size, start = hashlib.sha256(), 0, b""
    most = max(limits.PAGE_BYTES, limits.EXPANSION * capture.size)
    problem = None
    with closing(Spool()) as decoded:
        try:
            name = headers.file_name(capture.head) or urls.name(task.url)
            # A sitemap is wanted for what it says, even if it is a packed file.
            is_sitemap = task.url.endswith(sitemaps.MARK)
            packing = coding.as_sent(capture) if is_sitemap else coding.in_transit(capture, name)
            for piece in coding.pieces(capture.body, packing):
                digest.update(piece)
                start += piece[: coding.PEEK - len(start)]
                size += len(piece)
                if size > most:
                    detail = f"{show_size(capture.size)} unpacks to over {show_size(most)}"
                    problem = Problem(Reason.TOO_LARGE, detail)
                    break
                if packing:
                    decoded.write(piece)
                    if size > _IN_MEMORY and not decoded.path:
                        decoded.move_to(staging.new_path())
        except coding.CodingError as error:
            problem = Problem(Reason.UNREADABLE, str(error))
    if problem:
        if decoded.path:
            os.unlink(decoded.path)
        return problem
    return Body(decoded.close() if packing else capture.body, size, digest.hexdigest(), start)
