# kustomize, Helm, kubectl and an API server, from conda-forge.
packages="kustomize=5.8.1 kubernetes-helm=4.2.0 kubernetes-client=1.34.3 kubernetes-server=1.34.3 etcd=3.4.16"
prefix=$TOOLS/kubernetes
[ "$(cat "$prefix/.packages" 2>/dev/null)" = "$packages" ] && exit 0

conda=$(command -v micromamba || command -v mamba || command -v conda) || {
  echo "Install micromamba to get: $packages" >&2
  exit 1
}
# shellcheck disable=SC2086
"$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $packages
for program in kustomize helm kubectl kube-apiserver etcd; do
  ln -sf "$prefix/bin/$program" "$TOOLS/bin/$program"
done
echo "$packages" > "$prefix/.packages"
