---
# The roles know no group names; this is where the playbooks translate them.
swift_image_builder: "{{ groups.metax_builder | default([]) | first | default(none) }}"
_metax_builds: "{{ inventory_hostname == swift_image_builder }}"
_metax_has_gpus: "{{ 'metax_gpu' in group_names }}"
_swift_image_orders: >-
  {{ (groups.metax_gpu | default([]) or [inventory_hostname]) | map('extract', hostvars)
     | gpufleet.metax.image_orders }}
