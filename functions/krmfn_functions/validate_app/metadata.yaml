image: localhost/krmfn/validate-app
description: Check Apps and HelmReleases before commit, as admission, Flux and Helm would after it.
tags:
- validator
