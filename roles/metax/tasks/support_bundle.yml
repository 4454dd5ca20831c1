---
- name: Save the node's evidence on the controller
  gpufleet.metax.metax_support_bundle:
    folder: "{{ metax_bundle_folder }}"
    timeout: "{{ metax_smi_timeout }}"
