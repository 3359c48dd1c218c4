from pydantic import Field

from krmfn import Config, Generated, ResourceList, function
from krmfn.runner import main


class AddBudgets(Config):
    api_version = "example.com/v1"
    max_unavailable: int = Field(default=1, description="How many pods may be down at once.")


@function
def add_budgets(resources: ResourceList, config: AddBudgets) -> None:
    """Give every Deployment with several replicas a PodDisruptionBudget."""
    generated = Generated(resources)
    for item in resources.select(kind="Deployment", group="apps"):
        if item.get("spec.replicas", 1) > 1:
            spec = {"selector": item.get("spec.selector"), "maxUnavailable": config.max_unavailable}
            budget = {
                "apiVersion": "policy/v1",
                "kind": "PodDisruptionBudget",
                "metadata": {"name": item.name, "namespace": item.namespace},
                "spec": spec,
            }
            generated.put(budget, origin=item)
    generated.prune()


if __name__ == "__main__":
    main(add_budgets)
