---
# Delegated, so that it also works when --limit leaves the builder out.
- name: Read the certificate of the builder's registry
  ansible.builtin.slurp:
    src: /var/lib/metax-fleet/registry/certificate.pem
  delegate_to: "{{ _swift_image_trust | default(inventory_hostname, true) }}"
  register: _swift_image_certificate
  when: _swift_image_trust | default(none) is truthy

- name: Lay out the logins and trust the CA
  gpufleet.metax.swift_image_access:
    folder: "{{ _swift_image_access.folder }}"
    registries: "{{ _swift_image_access.registries }}"
    ca: "{{ _swift_image_access.ca ~ _swift_image_certificate.content | default('') | b64decode }}"
    proxy: "{{ _swift_image_access.proxy }}"
    no_proxy: "{{ _swift_image_access.no_proxy }}"
    credentials: >-
      {{ swift_containers[_swift_image_access.entry].image_credentials | default([], true)
         if _swift_image_access.entry else swift_image_credentials }}
