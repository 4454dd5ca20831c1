---
- name: Read what is to stay
  gpufleet.metax.metax_plan:
    role: upkeep
    order:
      orders: "{{ _swift_image_orders if _metax_builds | default(false) else [] }}"
  register: _metax_plan

- name: Remove the rest
  ansible.builtin.import_tasks: remove.yml

- name: Remove the assets that are no longer listed
  ansible.builtin.import_tasks: asset_upkeep.yml
  vars:
    _metax_prunes: true
