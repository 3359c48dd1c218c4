"""The Secrets in which Helm keeps a release."""

import base64
import gzip
import json


def stored(number, text, status="superseded"):
    """A revision as Helm keeps it."""
    release = base64.b64encode(gzip.compress(json.dumps({"manifest": text}).encode()))
    labels = {"name": "a", "version": str(number), "status": status}
    return {"metadata": {"labels": labels}, "data": {"release": base64.b64encode(release).decode()}}
