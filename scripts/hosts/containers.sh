# podman, and what the stand-in base image is made with, from Debian.
packages="podman runc mmdebstrap"
# shellcheck disable=SC2086
if ! dpkg --status $packages > /dev/null 2>&1; then
  [ "$(id -u)" = 0 ] || { echo "Install: $packages" >&2; exit 1; }
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages > /dev/null
fi

# Settings that also work inside another container: crun refuses hybrid cgroups, the default
# limits can be above the machine's, and a bridge needs iptables.
cat > "$TOOLS/containers.conf" << EOF
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
netns = "host"
[engine]
runtime = "runc"
EOF

# kustomize calls only `docker`.
for name in podman docker; do
  cat > "$TOOLS/bin/$name" << EOF
#!/bin/sh
CONTAINERS_CONF="$TOOLS/containers.conf" exec /usr/bin/podman "\$@"
EOF
  chmod +x "$TOOLS/bin/$name"
done
