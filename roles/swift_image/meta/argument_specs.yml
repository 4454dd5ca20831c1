---
argument_specs:
  main:
    short_description: Build the ms-swift image
    options:
      swift_image_line:
        type: raw
        default: "4.4"
        description: The line of ms-swift.
      swift_image_mode:
        type: str
        default: fast
        description: fast builds on MetaX's release image, full builds everything on UBI9.
      swift_image_name:
        type: str
        default: swift
        description: The image's name, without a tag.
      swift_image_pins:
        type: dict
        default: {}
        description: Versions to use in place of the recipe's. docs/image.md lists the keys.
      swift_image_verify_commits:
        type: bool
        default: true
        description: Whether a cloned tag must be the commit that the recipe names.
      swift_image_patch_swift:
        type: bool
        default: true
        description: Whether importing swift first imports vllm_metax.patch, as it does upstream.
      swift_image_build_timeout:
        type: int
        default: 28800
        description: Seconds that a build may take.
      swift_image_base_registry:
        type: str
        description: A registry, with a path if need be, that replaces the host in the base image's name.
      swift_image_pypi_url:
        type: str
        description: >-
          The general Python index. Unset, fast mode keeps the base image's and full mode uses Aliyun's, as upstream
          does.
      swift_image_vendor_pypi_url:
        type: str
        description: MetaX's Python index. Unset, r/maca-pypi/simple under metax_repository_url.
      swift_image_github_url:
        type: str
        default: https://github.com
        description: GitHub, or a mirror with the same paths below it.
      swift_image_git_urls:
        type: dict
        default: {}
        description: Addresses of single repositories, under the keys swift, megatron, vllm and vllm_metax.
      swift_image_cu_bridge_url:
        type: str
        default: https://gitee.com/metax-maca/cu-bridge/repository/archive
        description: The folder that holds cu-bridge's VERSION.zip.
      swift_image_python_mirror_url:
        type: str
        description: A mirror of the Python builds that uv downloads in full mode.
      swift_image_apt_sources:
        type: list
        elements: str
        default: []
        description: Lines of a sources.list to use in place of the base image's during a fast build.
      swift_image_yum_sources:
        type: list
        elements: str
        default: []
        description: Lines of a .repo file to use in place of UBI's during a full build.
