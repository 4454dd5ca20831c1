---
# Described in meta/argument_specs.yml.
metax_driver_version: null
metax_driver_add_repository: true
metax_driver_repository_url: null
metax_driver_key_url: null
metax_driver_headers_package: null
metax_driver_build_packages: [dkms, gcc, make]
