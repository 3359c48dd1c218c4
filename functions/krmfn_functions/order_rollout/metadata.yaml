image: localhost/krmfn/order-rollout
description: Derive the order of a rollout, and write it down for Flux, kpt or Argo CD.
tags:
- mutator
- generator
