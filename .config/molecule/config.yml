---
# Shared by all scenarios. The checkout already resolves as a collection, so Molecule installs nothing.
prerun: false
ansible:
  cfg:
    defaults:
      forks: 32
      inject_facts_as_vars: false
      display_skipped_hosts: false
      callback_result_format: yaml
    ssh_connection:
      pipelining: true
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/.venv/collections
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
    converge: ../../site.yml
# Each test brings the nodes to the state that it needs, so there is no converge step.
scenario:
  test_sequence: [create, verify, destroy]
verifier:
  name: testinfra
  options:
    v: true
    durations: "5"
