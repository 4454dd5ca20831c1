---
# Ansible compares choices exactly, so each list goes on, after an empty text, with the other accepted spellings.
argument_specs:
  main:
    short_description: Build the ms-swift image, or bring it to a node
    description: >-
      Builds the image on the node, pulls it from a registry, or loads it from an archive. It touches no container.
    options:
      swift_image_line:
        type: raw
        default: "4.4"
        choices:
          ["4.0", "4.1", "4.2", "4.4", "", null, v4.0, V4.0, v4.1, V4.1, v4.2, V4.2, v4.4, V4.4, 4.0, 4.1, 4.2, 4.4]
        description: The line of ms-swift.
      swift_image_mode:
        type: str
        default: fast
        choices: [fast, full, "", null, Fast, FAST, Full, FULL]
        description: How the image is built. fast builds on MetaX's base image, and full builds everything on UBI9.
      swift_image_revision:
        type: raw
        description: >-
          The revision of the recipes, 1 or 2. Unset, a fleet keeps the one that it has, and a new one gets the newest.
      swift_image_lean:
        type: bool
        default: false
        description: Whether a full build leaves out what only the build needed.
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
        description: MetaX's Python index. Unset, it is r/maca-pypi/simple under metax_repository_url.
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
      swift_image_profile:
        type: str
        choices: [megatron, vllm, "", null, Megatron, MEGATRON, Vllm, VLLM, vLLM]
        description: >-
          The set of packages for line 4.4. megatron, the default, has torch 2.8 with Transformer Engine, and vllm has
          torch 2.10 with mcoplib.
      swift_image_packages:
        type: list
        elements: str
        default: []
        description: Python requirements to add. One that the recipe already names replaces the recipe's pin.
      swift_image_os_packages:
        type: list
        elements: str
        default: []
        description: System packages to add.
      swift_image_env:
        type: dict
        default: {}
        description: Environment variables to set in the image. Anybody with the image can read them.
      swift_image_steps:
        type: list
        elements: str
        default: []
        description: Bash commands to run after ms-swift is installed, and before the image is checked.
      swift_image_context_folder:
        type: str
        description: When set, build.yml only writes the build context into this folder on the controller.
      swift_image_credentials:
        type: list
        elements: dict
        no_log: true
        default: []
        description: Logins for mirrors, registries and the proxy, each with host, username and password.
      swift_image_ca_file:
        type: str
        description: A PEM file on the controller with a CA to trust for mirrors and registries.
      swift_image_proxy_url:
        type: str
        description: A proxy for the steps of a build.
      swift_image_no_proxy:
        type: list
        elements: str
        default: []
        description: Hosts that a build reaches without the proxy.
      swift_image_ref:
        type: str
        description: A ready image to use in place of a build. It is pulled if the node lacks it.
      swift_image_builder:
        type: str
        description: >-
          The inventory name of the node that builds for the others. The playbooks set it to the first of metax_builder.
      swift_image_source:
        type: str
        default: auto
        choices:
          [auto, build, registry, archive, "", null, Auto, AUTO, Build, BUILD, Registry, REGISTRY, Archive, ARCHIVE]
        description: Where this node gets the image.
      swift_image_registry:
        type: str
        description: The registry, with a path if need be, that the builder pushes to and nodes pull from.
      swift_image_archive_folder:
        type: str
        description: The folder that the builder saves archives in, and nodes load them from.
      swift_image_archive_url:
        type: str
        description: >-
          The HTTP address of swift_image_archive_folder, for nodes that do not mount that folder. It may be signed.
      swift_image_download_folder:
        type: str
        default: /var/lib/metax-fleet/downloads
        description: Where a node keeps an archive until it is loaded.
      swift_image_serve_registry:
        type: bool
        default: false
        description: Whether the builder itself runs swift_image_registry.
      swift_image_registry_image:
        type: str
        default: registry:2.8.3
        description: The image of the registry (Distribution) that the builder runs for swift_image_serve_registry.
      swift_image_registry_folder:
        type: str
        default: /srv/swift/registry
        description: The folder in which the builder's registry keeps its data.
      swift_image_parallel_downloads:
        type: int
        default: 8
        description: How many nodes may download at once.
      swift_image_transfer_timeout:
        type: int
        default: 14400
        description: Seconds for one push, pull, save or load.
      swift_image_keep_free:
        type: raw
        default: 10G
        description: Disk space that staging an image or an asset must leave free.
      swift_image_space_needed:
        type: raw
        description: The space that the image takes on a node, in place of an estimate.
