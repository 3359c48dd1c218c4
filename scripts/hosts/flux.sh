# Flux's command line, whose builds and substitution the tests compare with ours.
scripts/conda-install.sh flux "flux=2.8.8" flux
