---
# The roles know no group names; this is where the playbooks translate them.
_metax_nodes: >-
  {{ 'metax_gpu' if groups.metax_gpu | default([]) | length > 0 else undef(hint=
     'The group metax_gpu is empty or missing. List your nodes in it, and name the inventory with -i.') }}
# Naming a builder group that is not there would print a warning.
_metax_nodes_and_builder: "{{ _metax_nodes }}{{ ':metax_builder' if groups.metax_builder | default([]) else '' }}"
swift_image_builder: "{{ groups.metax_builder | default([]) | first | default(none) }}"
_metax_builds: "{{ inventory_hostname == swift_image_builder }}"
_metax_is_offline: "{{ metax_offline_bundle | default(none) is truthy }}"
_metax_has_assets: "{{ swift_assets | default(none) is truthy }}"
_metax_has_gpus: "{{ 'metax_gpu' in group_names }}"
_swift_image_orders: >-
  {{ groups.metax_gpu | map('extract', hostvars)
     | gpufleet.metax.image_orders(_swift_image_fleet.revisions | default({})) }}
# Each of these playbooks has a ledger of its own, and its roles leave the telling to its table.
_metax_ends_with_table: true
