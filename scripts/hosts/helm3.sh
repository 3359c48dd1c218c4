# The Helm of Flux 2.6, as `helm3` beside the Helm 4 of later versions.
scripts/conda-install.sh helm3 "kubernetes-helm=3.17.3"
ln -sf "$TOOLS/helm3/bin/helm" "$TOOLS/bin/helm3"
