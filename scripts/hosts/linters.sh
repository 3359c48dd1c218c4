# actionlint for the workflows, and the shellcheck that it runs on their scripts.
scripts/conda-install.sh linters "actionlint=1.7.12 shellcheck=0.11.0" actionlint shellcheck
