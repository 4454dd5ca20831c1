---
# `make docs` writes this file from meta/argument_specs.yml.
metax_monitor_enabled: false
metax_monitor_interval: 60
metax_monitor_samples: 3
metax_monitor_textfile_folder: null
metax_monitor_quarantine: false
