---
all:
  hosts:
    # The connected machine's Docker, and later the site's controller.
    control:
      ansible_host: 172.29.77.121
      lab_node: {family: deb, gpus: 0}
      metax_offline_maker: control
  children:
    metax_builder:
      hosts: {control: null}
    metax_gpu:
      hosts:
        apt:
          ansible_host: 172.29.77.122
          lab_node: {family: deb}
          metax_offline_maker: control
        dnf:
          ansible_host: 172.29.77.123
          lab_node: {family: rpm}
          metax_offline_maker: control
