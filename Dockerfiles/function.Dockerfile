# One image for each function: `make images` builds them all. A function that needs more than
# Python has a stage of its own name at the end; the others use the stage `function`.
# The stage `krmfn` is the image of the commands.

ARG BASE=docker.io/library/python:3.13-slim-trixie
ARG HELM_IMAGE=docker.io/alpine/helm:4.2.0@sha256:af08f75a3130d666a50b9fc150f40987ef20b885cf67659aabf4b83a5f2c5501
ARG MAMBA_IMAGE=docker.io/mambaorg/micromamba:2.3.2

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ONLY_BINARY=:all:
# Hash-based bytecode stays valid whatever a builder or a registry does to timestamps.
ENV COMPILE="python3 -m compileall -q -f -j0 --invalidation-mode unchecked-hash"

# The tools get their own environment, so that the one that ships never has pip.
# re2 needs libstdc++ from the base: better to learn that here than in a pipeline.
COPY requirements/build.txt requirements/runtime.txt /requirements/
RUN python3 -m venv /tools \
 && /tools/bin/pip install --quiet --require-hashes -r /requirements/build.txt \
 && python3 -m venv --without-pip /opt/krmfn \
 && /tools/bin/pip --python /opt/krmfn install --quiet --no-compile --require-hashes \
      -r /requirements/runtime.txt \
 && $COMPILE /opt/krmfn/lib \
 && /opt/krmfn/bin/python -c 'import re2'

# krmfn goes under /layer, so that a new release does not ship the dependencies again.
FROM build AS package
COPY . /source
RUN /tools/bin/pip wheel --quiet --no-deps --no-build-isolation --wheel-dir /wheels /source \
 && /tools/bin/pip --python /opt/krmfn install --quiet --no-compile --no-deps --no-index \
      --no-warn-script-location --root /layer /wheels/*.whl \
 && $COMPILE -s /layer -p / /layer/opt/krmfn/lib

# The official image ships the standard library without bytecode, and a function cannot write any.
FROM ${BASE} AS runtime
RUN stdlib=$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))') \
 && for site in $(python3 -c 'import site; print(*site.getsitepackages())'); do \
      rm -rf "$site"/pip "$site"/pip-* "$site"/setuptools* "$site"/wheel* \
        "$site"/pkg_resources "$site"/_distutils_hack "$site"/distutils-precedence.pth; \
    done \
 && rm -rf "$stdlib/ensurepip" /usr/share/python-wheels \
      /usr/bin/pip* /usr/local/bin/pip* /usr/bin/wheel /usr/local/bin/wheel \
 && python3 -m compileall -q -f -j0 --invalidation-mode unchecked-hash \
      -x '/(test|idlelib|lib2to3|pydoc_data|tkinter|turtledemo)/' "$stdlib"
COPY --from=build /opt/krmfn /opt/krmfn
COPY --from=package /layer/opt/krmfn /opt/krmfn

# Porch reads ENTRYPOINT or CMD, never both, and a pod's runAsNonRoot needs a numeric user.
# podman's cache overlooks a changed label, but not a changed ARG ahead of a RUN: hence LABELS.
FROM runtime AS function
ARG FUNCTION
ARG LABELS
RUN test -x "/opt/krmfn/bin/${FUNCTION:?}" \
 && ln -s "/opt/krmfn/bin/$FUNCTION" /usr/local/bin/function
USER 65534:65534
ENTRYPOINT ["/usr/local/bin/function"]

FROM ${HELM_IMAGE} AS helm

FROM runtime AS expand-bundle
ARG LABELS
RUN --mount=type=bind,from=helm,source=/usr/bin,target=/mnt \
    install /mnt/helm /usr/local/bin/ && helm version
# Helm needs somewhere to write, even under a read-only root.
VOLUME /tmp
USER 65534:65534
ENTRYPOINT ["/opt/krmfn/bin/expand-bundle"]

FROM ${MAMBA_IMAGE} AS mamba

# All but git are static programs, so the rest of their packages is left behind.
FROM runtime AS programs
RUN --mount=type=bind,from=mamba,source=/usr/bin,target=/mnt \
    install /mnt/micromamba /usr/local/bin/ \
 && /opt/krmfn/bin/krmfn install --prefix /opt/programs \
 && cd /opt/programs \
 && for name in kustomize helm helm3 kube-apiserver etcd; do \
      cp --remove-destination "$(readlink bin/$name)" bin/$name; \
    done \
 && rm -rf builders helm3 server /root/.local /root/micromamba

# A checkout that is mounted belongs to another user, which git refuses unless it is told.
FROM runtime AS krmfn
ARG LABELS
COPY --from=programs /opt/programs /opt/programs
ENV PATH=/opt/krmfn/bin:/opt/programs/bin:$PATH HOME=/tmp
ENV GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0=*
RUN git --version && helm3 version && kube-apiserver --version
VOLUME /tmp
WORKDIR /repo
USER 65534:65534
ENTRYPOINT ["/opt/krmfn/bin/krmfn"]
