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
        description: Names of processes, or starts of command lines, that may hold a GPU device on an idle node.
        type: list
        elements: str
        default: []
      agent_containers:
        description: Containers whose own command may hold a GPU device on an idle node.
        type: list
        elements: str
        default: []
      command:
        description: The site's own question. Exit code 0 is idle, 1 is busy, and anything else is unknown.
        type: list
        elements: str
        default: []
      scheduler:
        description: The scheduler to ask for its jobs on the node.
        type: str
        choices: [none, slurm]
        default: none
      timeout:
        description: Seconds that the site's command, or one of the scheduler's, may take.
        type: int
        default: 30
      gpus:
        description: The PCI addresses of the GPUs to look at. Empty, all.
        type: list
        elements: str
        default: []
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

    LEASE = r"""
options:
  lease:
    description: The node's lock, which the module holds while it works.
    type: dict
    required: true
    suboptions:
      owner: {description: The name that a second operator and the audit log get., type: str, required: true}
      seconds: {description: After this time the work is ended and the lock is free., type: int, default: 7200}
"""

    TURN = r"""
options:
  hooks:
    description: The site's commands around the work.
    type: dict
    suboptions:
      before: {description: Runs once the gate has passed., type: list, elements: str, default: []}
      after: {description: Runs when the node is fit for work again., type: list, elements: str, default: []}
      timeout: {description: Seconds for each., type: int, default: 600}
      node: {description: What they get as C(METAX_NODE)., type: str, default: ""}
      scheduler: {description: Where to drain the node., type: str, choices: [none, slurm], default: none}
  health:
    description: How health is judged.
    type: dict
    required: true
    suboptions:
      timeout: {description: Seconds for one check., type: float, required: true}
      expected_gpus: {description: How many GPUs there should be., type: int}
      thresholds: {description: Every threshold of M(gpufleet.metax.mx_smi_health)., type: dict, required: true}
      ignore: {description: Codes of findings that do not count., type: list, elements: str, default: []}
      adapters: {description: The RDMA adapters that count., type: list, elements: str, default: []}
"""

    VERIFY = r"""
options:
  verify:
    description: What must hold inside the container.
    type: dict
    required: true
    suboptions:
      command: {description: The test on the GPUs., type: list, elements: str, required: true}
      timeout: {description: Seconds that the test may take., type: int, required: true}
      gpus: {description: How many GPUs must have device nodes., type: int, required: true}
      visible_gpus: {description: How many the test must find., type: int, required: true}
      smoke: {description: A second test to run after it., type: list, elements: str, default: []}
      ready_url: {description: An address that a server must answer., type: str}
      ready_timeout: {description: Seconds until it must., type: int, default: 900}
      shm_bytes: {description: The least size of /dev/shm., type: int, required: true}
"""

    DRIVER = r"""
options:
  driver:
    description: The wanted driver, and how to install it.
    type: dict
    required: true
    suboptions:
      version: {description: The leading fields of its version., type: str}
      files: {description: Installers that were put on the node with their checksums., type: dict, default: {}}
      run_arguments: {description: The arguments of a .run file., type: list, elements: str, default: []}
      names: {description: The driver's packages., type: list, elements: str, default: []}
      hold: {description: Whether to hold them., type: bool, default: true}
      parameters: {description: The module's parameters., type: dict, default: {}}
      manager: {description: The package manager., type: str, choices: [apt, dnf], required: true}
      sources: {description: Repository lines in place of the node's., type: list, elements: str, default: []}
      timeout: {description: Seconds for one installation., type: int, default: 1800}
      refresh_timeout: {description: Seconds for one refresh of package lists., type: int, default: 180}
"""
