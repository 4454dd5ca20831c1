---
# `make docs` writes this file from meta/argument_specs.yml.
swift_assets: []  # noqa: var-naming[no-role-prefix]
swift_assets_folder: /srv/swift/assets
swift_assets_cache_folder: ~/.cache/gpufleet-metax/assets
swift_assets_url: null
swift_assets_parallel: 8
swift_assets_rate: null
swift_assets_timeout: 86400
