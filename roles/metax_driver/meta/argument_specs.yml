---
argument_specs:
  main:
    short_description: Install or adopt the MetaX driver, load it and prove it
    options:
      metax_driver_version:
        type: raw
        description: >-
          The release to install, as 3.8.0 or 3.8.0.10. Unset, an installed driver is adopted and a missing one
          follows the image's MACA release. An installed driver is never changed.
      metax_driver_add_repository:
        type: bool
        default: true
        description: False uses only the repositories that the node already has.
      metax_driver_repository_url:
        type: str
        description: The driver's apt or yum repository, for a mirror with paths of its own.
      metax_driver_key_url:
        type: str
        description: The apt repository's key. Unset, public.gpg.key under metax_repository_url.
      metax_driver_headers_package:
        type: str
        description: The running kernel's headers. Unset, linux-headers-RELEASE or kernel-devel-RELEASE.
      metax_driver_build_packages:
        type: list
        elements: str
        default: [dkms, gcc, make]
        description: What building the module needs. The vendor's own list is unknown.
