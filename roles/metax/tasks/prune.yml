---
- name: Read what is to stay
  gpufleet.metax.metax_plan:
    role: upkeep
    order:
      references: >-
        {{ _swift_image_orders | map(attribute='reference') | list if _metax_builds | default(false) else [] }}
  register: _metax_plan

- name: Remove the rest
  ansible.builtin.import_tasks: remove.yml
