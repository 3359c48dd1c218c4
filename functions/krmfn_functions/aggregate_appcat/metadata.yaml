image: localhost/krmfn/aggregate-appcat
description: Generate VSHN's AppCat services and backups as plain resources, with no API server to run.
tags:
- generator
