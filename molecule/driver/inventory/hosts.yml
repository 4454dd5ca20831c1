---
metax_gpu:
  hosts:
    deb:
      ansible_host: 172.29.77.61
      lab_node: {family: deb, packages: docker.io docker-cli}
      metax_os_sources: ["deb [trusted=yes] {{ lab_mirror }}/os/deb stable main"]
    rpm:
      ansible_host: 172.29.77.62
      lab_node: {family: rpm, packages: docker-ce}
      metax_os_sources: ["[site]", "baseurl={{ lab_mirror }}/os/rpm/", "gpgcheck=0"]
    runfile:
      ansible_host: 172.29.77.63
      lab_node: {family: deb}
    local:
      ansible_host: 172.29.77.64
      lab_node: {family: deb}
    old-apt:
      ansible_host: 172.29.77.65
      lab_node: {family: deb, suite: bullseye}
    dnf5:
      ansible_host: 172.29.77.66
      lab_node: {family: rpm, suite: forky}
  vars:
    swift_image_ref: "{{ lab_registry }}/lab/ballast:1"
    swift_container_verify_command: [test, -c, /dev/mxcd]
