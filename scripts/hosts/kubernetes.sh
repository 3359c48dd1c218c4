# The programs that krmfn runs, installed as a user installs them, and kubectl.
.venv/bin/krmfn install --prefix "$TOOLS" > /dev/null
scripts/conda-install.sh kubectl "kubernetes-client=1.34.3" kubectl
