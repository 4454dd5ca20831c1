---
- name: End with the table
  block:
    - name: Set the exit code
      gpufleet.metax.metax_report:
  always:
    - name: Print the table  # noqa: run-once[task]
      gpufleet.metax.metax_report:
        hosts: "{{ _metax_rows | default(ansible_play_hosts_all) }}"
        grouped: "{{ _metax_grouped | default(false) }}"
        together: "{{ _metax_together | default(false) }}"
      run_once: true
