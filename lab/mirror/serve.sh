#!/bin/sh
set -eu
rm -f /run/git.sock
docker-registry serve /opt/lab/mirror/registry.yml >>/var/log/registry.log 2>&1 &
fcgiwrap -c 4 -s unix:/run/git.sock &
tinyproxy -d -c /srv/private/proxy.conf >>/var/log/proxy.log 2>&1 &
exec nginx -c /opt/lab/mirror/nginx.conf
