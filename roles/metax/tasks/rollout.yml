---
# Gives the hosts their turns at _metax_work, which is a plan's turn: a canary, then batches.
- name: Claim one node first, so that of two runs that start together one goes on  # noqa: run-once[task]
  gpufleet.metax.metax_claim:
    turn: "{{ _metax_work }}"
    step: lead
  run_once: true
  when: not ansible_check_mode

- name: Take the turns under this run's claim
  block:
    - name: Claim the node
      gpufleet.metax.metax_claim:
        turn: "{{ _metax_work }}"
        step: claim
      when: not ansible_check_mode

    - name: See whether the node may take a turn
      gpufleet.metax.metax_plan:
        role: turn
        turn: "{{ _metax_work }}"

    - name: Lay out the rollout  # noqa: run-once[task]
      gpufleet.metax.metax_rollout:
        subject: "{{ _metax_work.purpose }}"
      run_once: true
      register: _metax_rollout

    - name: Take the rounds
      ansible.builtin.include_tasks: round.yml
      loop: "{{ range(_metax_rollout.rounds if _metax_rollout.more and not ansible_check_mode else 0) | list }}"
      loop_control:
        loop_var: _metax_round
  always:
    - name: Lift the claim
      gpufleet.metax.metax_claim:
        turn: "{{ _metax_work }}"
        step: lift
