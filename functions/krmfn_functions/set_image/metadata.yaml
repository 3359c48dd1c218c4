image: localhost/krmfn/set-image
description: Set container images in workloads, custom resources and Helm values.
tags:
- mutator
