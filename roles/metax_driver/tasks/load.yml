---
- name: Load the kernel module
  when: _metax_driver_plan.load is defined
  block:
    - name: Run modprobe
      ansible.builtin.command: modprobe metax
      timeout: 600
      changed_when: true
  rescue:
    - name: Explain why the module does not load
      ansible.builtin.fail:
        msg: >-
          The metax module does not load: {{ ansible_failed_result.stderr | default(ansible_failed_result.msg, true) }}.
          Read the kernel log (dmesg). Under Secure Boot, enrol the key that DKMS signs with, or turn Secure Boot off.

- name: Put mx-smi on everybody's PATH
  ansible.builtin.file:
    src: "{{ _metax_driver_plan.link }}"
    dest: /usr/bin/mx-smi
    state: link
  when: _metax_driver_plan.link is defined

# The device nodes can trail the module by a moment.
- name: Prove the driver
  gpufleet.metax.metax_plan:
    role: metax_driver
    expect_done: true
  register: _metax_driver_plan
  retries: 2
  delay: 5
