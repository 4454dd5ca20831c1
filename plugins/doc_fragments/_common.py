"""Options that several modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
notes:
  - The roles of this collection call this module; its options and results can change with them.
"""

    SMI = r"""
options:
  executable:
    description: The program to run. By default C(mx-smi) is looked for on PATH, then in the vendor's folders.
    type: path
  timeout:
    description: Seconds that the whole call may take.
    type: float
    default: 30
"""

    GATE = r"""
options:
  gate:
    description: What makes the node busy. The module asks just before it acts.
    type: dict
    required: true
    suboptions:
      container:
        description: The container in which anything besides the idle process is a job.
        type: str
        required: true
      allowed_processes:
        description: Names of processes that may hold a GPU device on an idle node.
        type: list
        elements: str
        default: []
      command:
        description: The site's own question. Exit code 0 is idle, 1 is busy, and anything else is unknown.
        type: list
        elements: str
        default: []
      timeout:
        description: Seconds that the site's command may take.
        type: int
        default: 30
      forced:
        description: Act even on a busy node.
        type: bool
        default: false
"""

    ROOM = r"""
options:
  room:
    description: The free space to insist on.
    type: dict
    required: true
    suboptions:
      needed: {description: Bytes that the image takes. By default they are estimated., type: int}
      keep_free: {description: Bytes that must stay free., type: int, required: true}
"""

    CREDENTIALS = r"""
options:
  credentials:
    description: Logins by host.
    type: list
    elements: dict
    default: []
    suboptions:
      host: {description: A host name with or without a port., type: str, required: true}
      username: {description: The user., type: str, required: true}
      password: {description: The password or token., type: str, required: true}
"""
