image: localhost/krmfn/inject-catalog-config
description: Give HelmReleases their Catalog's config and the installation's values.
tags:
- mutator
