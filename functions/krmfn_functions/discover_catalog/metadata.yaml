image: localhost/krmfn/discover-catalog
description: List what chart repositories offer, as resources that keep working offline.
tags:
- generator
