from pydantic import Field

from krmfn import Config, ResourceList, function
from krmfn.runner import main


class RequireOwner(Config):
    api_version = "example.com/v1"
    default: str | None = Field(default=None, description="The owner of Deployments without one.")


@function
def require_owner(resources: ResourceList, config: RequireOwner) -> None:
    """Give every Deployment an owner label."""
    for item in resources.select(kind="Deployment", group="apps"):
        if "owner" in item.labels:
            continue
        if config.default:
            item.labels["owner"] = config.default
        else:
            message = "has no owner; add the label, or set the option default"
            resources.results.error(message, item, field="metadata.labels", code="no-owner")


def command() -> None:
    main(require_owner)


if __name__ == "__main__":
    command()
