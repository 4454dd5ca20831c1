---
# `make docs` writes this file from meta/argument_specs.yml.
swift_train_name: null
swift_train_action: start
swift_train_kind: sft
swift_train_args: []
swift_train_script: null
swift_train_env: {}
swift_train_output_folder: /workspace/ms-swift/output
swift_train_processes: null
swift_train_interface: null
swift_train_adapters: []
swift_train_master_address: null
swift_train_master_port: null
swift_train_wait: true
swift_train_stall_timeout: 3600
swift_train_stop_timeout: 30
swift_train_save_on_request: true
swift_train_save_timeout: 900
swift_train_spares: []
swift_train_max_attempts: 3
swift_train_accept_first: false
swift_train_accept_on_trouble: true
swift_train_log_lines: 40
swift_train_log_folder: null
