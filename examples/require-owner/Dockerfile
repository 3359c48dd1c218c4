# Any of krmfn's images has the library.
ARG KRMFN_IMAGE=localhost/krmfn/app-to-helmrelease:v0.2.0
FROM ${KRMFN_IMAGE}
LABEL org.opencontainers.image.title=require-owner \
      org.opencontainers.image.description="Give every Deployment an owner label." \
      org.opencontainers.image.version=1.0.0
COPY --chmod=644 require_owner.py /
ENTRYPOINT ["/opt/krmfn/bin/python", "/require_owner.py"]
