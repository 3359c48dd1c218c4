# kustomize, Helm, kubectl and an API server.
scripts/conda-install.sh kubernetes \
  "kustomize=5.8.1 kubernetes-helm=4.2.0 kubernetes-client=1.34.3 kubernetes-server=1.34.3 etcd=3.4.16" \
  kustomize helm kubectl kube-apiserver etcd
