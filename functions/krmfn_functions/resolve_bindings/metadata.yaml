image: localhost/krmfn/resolve-bindings
description: Match what packages require to what others provide, and pass values along.
tags:
- mutator
- validator
