image: localhost/krmfn/expand-bundle
description: Render bundle Apps with Helm, and put the Apps that they install into the package.
tags:
- mutator
- generator
