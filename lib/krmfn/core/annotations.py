"""The annotation keys that hosts and krmfn itself put on objects."""

API_VERSION = "krmfn.dev/v1alpha1"
PREFIX = "krmfn.dev/"

SKIP = PREFIX + "skip"
IGNORE = PREFIX + "ignore"
GENERATED_BY = PREFIX + "generated-by"
ORIGIN = PREFIX + "origin"
PIPELINE = PREFIX + "pipeline"
OWNED_FIELDS = PREFIX + "owned-fields"
SOURCE_DIGEST = PREFIX + "source-digest"
# Set together with local-config on an object that order-rollout holds back for now.
HELD_BY = PREFIX + "held-by"
# On an export of a Secret that has its keys but not their values.
REDACTED = PREFIX + "redacted"

LOCAL_CONFIG = "config.kubernetes.io/local-config"
FUNCTION = "config.kubernetes.io/function"
CONFIG_INJECTION = "kpt.dev/config-injection"

INTERNAL = "internal.config.kubernetes.io/"
PATH = INTERNAL + "path"
INDEX = INTERNAL + "index"
PACKAGE_PATH = INTERNAL + "package-path"
LEGACY_PATH = "config.kubernetes.io/path"
LEGACY_INDEX = "config.kubernetes.io/index"

PREVIOUS_NAMES = INTERNAL + "previousNames"
PREVIOUS_NAMESPACES = INTERNAL + "previousNamespaces"
NEEDS_HASH = INTERNAL + "needsHashSuffix"
