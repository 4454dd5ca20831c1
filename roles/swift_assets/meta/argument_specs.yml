---
argument_specs:
  main:
    short_description: Bring models and datasets to the nodes, each pinned to an asset revision
    description: >-
      Downloads models and datasets once, on the controller, and brings them to the nodes. It is safe beside a job.
    options:
      swift_assets:
        type: list
        elements: dict
        default: []
        no_log: true
        description: >-
          The models and datasets, which containers find as `/assets/NAME`. Each has a `name`, one source (`modelscope`,
          `huggingface`, `folder` or `url`), and a `revision` or, for a `url`, a `sha256`.
      swift_assets_folder:
        type: str
        default: /srv/swift/assets
        description: The folder in which a node keeps the assets. It may be on shared storage.
      swift_assets_cache_folder:
        type: str
        default: ~/.cache/gpufleet-metax/assets
        description: Where the controller keeps what it has downloaded.
      swift_assets_url:
        type: str
        description: >-
          The address at which your web server offers swift_assets_cache_folder to the nodes. Unset, the files travel
          within SSH.
      swift_assets_parallel:
        type: int
        default: 8
        description: How many nodes are staged at once.
      swift_assets_rate:
        type: raw
        description: The most bytes that one node fetches in a second, such as 200M. Unset, there is no limit.
      swift_assets_timeout:
        type: int
        default: 86400
        description: Seconds for the download of one asset, and for its way to one node.
