"""The entry point."""

from krmfn import ResourceList, function
from krmfn_functions.validate_app.config import ValidateApp
from krmfn_functions.validate_app.validation import Validation


@function
def validate_app(resources: ResourceList, config: ValidateApp) -> None:
    """Check Apps and HelmReleases before commit, as admission, Flux and Helm would after it.

    It applies the App platform's admission rules, checks values against each chart's schema, and
    finds changes that would uninstall a release. It changes nothing and uses no network.

    Example:
      kustomize build prod | validate-app --given catalog/ provider=aws --format text
    """
    validation = Validation(resources, config)
    validation.run()
    resources.results.extend(validation.findings.final())
