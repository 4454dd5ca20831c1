---
argument_specs:
  main:
    short_description: Bring models and datasets to the nodes, each pinned to a revision
    options:
      swift_assets:
        type: list
        elements: dict
        default: []
        no_log: true
        description: >-
          Each has a `name`, one of `modelscope`, `huggingface`, `folder` and `url`, and a `revision` or, for a `url`,
          a `sha256`. Containers find it as `/assets/NAME`.
      swift_assets_folder:
        type: str
        default: /srv/swift/assets
        description: Where a node keeps them. It may be on shared storage.
      swift_assets_cache_folder:
        type: str
        default: ~/.cache/gpufleet-metax/assets
        description: Where the controller keeps what it has downloaded.
      swift_assets_url:
        type: str
        description: Where your web server offers that cache to the nodes. Unset, the files travel within SSH.
      swift_assets_parallel:
        type: int
        default: 8
        description: How many nodes are staged at once.
      swift_assets_rate:
        type: raw
        description: The most that one node takes in a second, such as 200M. Unset, there is no limit.
      swift_assets_timeout:
        type: int
        default: 86400
        description: Seconds for the download of one asset, and for its way to one node.
