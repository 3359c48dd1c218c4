# An OCI registry: Debian's, unpacked into .tools, since installing it would start a service.
command -v docker-registry > /dev/null || [ -x "$TOOLS/bin/docker-registry" ] && exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
apt-get download docker-registry || { apt-get update -qq && apt-get download docker-registry; }
dpkg-deb --extract docker-registry_*.deb .
install usr/bin/docker-registry "$TOOLS/bin/"
