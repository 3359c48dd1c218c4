image: localhost/krmfn/app-to-helmrelease
description: Turn Giant Swarm Apps into Flux HelmReleases that take over the running releases.
tags:
- mutator
- generator
