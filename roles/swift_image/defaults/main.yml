---
# Described in meta/argument_specs.yml.
swift_image_line: "4.4"
swift_image_mode: fast
swift_image_name: swift
swift_image_pins: {}
swift_image_verify_commits: true
swift_image_patch_swift: true
swift_image_build_timeout: 28800
swift_image_base_registry: null
swift_image_pypi_url: null
swift_image_vendor_pypi_url: null
swift_image_github_url: https://github.com
swift_image_git_urls: {}
swift_image_cu_bridge_url: https://gitee.com/metax-maca/cu-bridge/repository/archive
swift_image_python_mirror_url: null
swift_image_apt_sources: []
swift_image_yum_sources: []
