"""Makes a Trac project in a folder, from the JSON on standard input. Trac's Python runs it."""

import json
import sys
from base64 import b64decode
from io import BytesIO

from trac.attachment import Attachment
from trac.env import Environment
from trac.perm import PermissionSystem
from trac.ticket.model import Ticket
from trac.wiki.model import WikiPage

content = json.load(sys.stdin)
user = content["user"]
# The stock logo is a file that does not exist.
options = [("project", "name", "Coast"), ("header_logo", "src", "")]
env = Environment(sys.argv[1], create=True, options=options)
PermissionSystem(env).grant_permission(user, "TRAC_ADMIN")
if content["is_private"]:
    env.db_transaction("DELETE FROM permission WHERE username = 'anonymous'")

env.db_transaction("DELETE FROM wiki")  # the stock pages
for title, text in content["pages"].items():
    page = WikiPage(env, title)
    page.text = text
    page.save(user, "")

for given in content["tickets"]:
    ticket = Ticket(env)
    ticket.populate({name: given[name] for name in ("summary", "description")})
    ticket.populate({"reporter": user, "status": "new", "milestone": "milestone1"})
    ticket.insert()
    for comment in given["comments"]:
        ticket.save_changes(user, comment)

for realm, parent, name, encoded in content["attachments"]:
    attachment, data = Attachment(env, realm, parent), b64decode(encoded)
    attachment.author = user
    attachment.insert(name, BytesIO(data), len(data))
