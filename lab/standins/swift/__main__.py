"""The training process, which the commands start."""

import os
import sys
import traceback
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from . import arguments, ranks, trainer

args = arguments.parse(sys.argv[1], sys.argv[2], sys.argv[3:])
for node in Path("/dev/dri").glob("renderD*"):
    os.open(node, os.O_PATH)
if sys.argv[2] == "deploy":
    HTTPServer(("127.0.0.1", args.port), SimpleHTTPRequestHandler).serve_forever()
try:
    trainer.Trainer(args).run()
except Exception:
    prefix = f"[rank{ranks.LOCAL[0]}]: " * ranks.DISTRIBUTED
    sys.exit("\n".join(prefix + line for line in traceback.format_exc().splitlines()))
