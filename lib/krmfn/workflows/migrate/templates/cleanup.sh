#!/bin/sh
# Removes the live Apps and Charts that Flux has replaced, and uninstalls nothing. Run it once the
# commit of --finish is deployed. You can run it again. First name the kubectl context of the
# management cluster, and that of each workload cluster:
#VARIABLES

#COMMON

stage() { field management "$release" '.metadata.annotations.krmfn\.dev/handover'; }

look() {
  has_app=$(field management "$app" .metadata.name) || exit
  has_chart=$(field workload "$chart" .metadata.name) || exit
}

pause() {
  [ -n "$has_chart" ] || refuse "context $chart_context has no $chart"
  check_owner
  [ -n "$(note workload "$chart" cordon-reason)" ] && [ -n "$(note workload "$chart" cordon-until)" ] ||
    refuse "its Chart does not carry the cordon, so deleting it would uninstall the release"
  [ -z "$has_app" ] || management annotate --overwrite "$app" app-operator.giantswarm.io/paused=true || exit
  workload annotate --overwrite "$chart" chart-operator.giantswarm.io/paused=true || exit
}

# A paused object keeps its operator's finalizer for ever, so that one is taken off.
remove() {
  index=$("$1" get "$2" --output=go-template="{{range \$i, \$f := .metadata.finalizers}}{{if eq \$f \"$3\"}}{{\$i}}{{end}}{{end}}") || exit
  at="\"path\":\"/metadata/finalizers/$index\""
  [ -z "$index" ] || "$1" patch "$2" --type=json \
    --patch="[{\"op\":\"test\",$at,\"value\":\"$3\"},{\"op\":\"remove\",$at}]" || exit
  "$1" delete "$2" --ignore-not-found --timeout=60s || exit
}

remove_both() {
  [ -z "$has_app" ] || remove management "$app" operatorkit.giantswarm.io/app-operator-app
  remove workload "$chart" operatorkit.giantswarm.io/chart-operator-chart
}

# app-operator's merged copies of the values, unless another App's Chart reads them.
remove_values() {
  used=$(workload get charts.application.giantswarm.io \
    --output=jsonpath='{.items[*].spec.config.configMap.name} {.items[*].spec.config.secret.name}') || exit
  for copy in "configmap/$name-chart-values" "secret/$name-chart-secrets"; do
    case " $used " in
      *" ${copy#*/} "*) ;;
      *) workload delete "$copy" --ignore-not-found || exit ;;
    esac
  done
}

gone() { printf '%s\n' "$namespace/$name is gone already"; }

# retire NAMESPACE APP CHART CHART_CONTEXT
retire() (
  about "$@"
  look
  if [ -z "$has_app$has_chart" ]; then
    [ "$(stage)" != finished ] || remove_values
    gone
    exit
  fi
  [ "$(stage)" = finished ] || refuse "the last commit is not deployed, so the App would come back"
  [ "$(field management "$release" '.status.conditions[?(@.type=="Ready")].status')" = True ] ||
    refuse "its HelmRelease is not Ready"
  pause
  remove_both
  remove_values
)

# Helm's record of a bundle lists its children, so 'helm uninstall' would delete them.
# retire_bundle NAMESPACE APP CHART CHART_CONTEXT
retire_bundle() (
  about "$@"
  look
  [ -n "$has_app$has_chart" ] || { gone; exit; }
  stages=$(management get helmreleases.helm.toolkit.fluxcd.io --all-namespaces --selector="krmfn.dev/bundle=$name" \
    --output=jsonpath='{range .items[*]}{.metadata.annotations.krmfn\.dev/handover} {end}') || exit
  case $stages in
    *suspended* | *adopted*) refuse "the last commit is not deployed, so the App would come back" ;;
  esac
  pause
  storage=$(field workload "$chart" .spec.namespace) || exit
  kubectl --context="$chart_context" --namespace="${storage:?}" delete secrets \
    --field-selector=type=helm.sh/release.v1 --selector="owner=helm,name=$chart_name" || exit
  remove_both
  remove_values
)

failed=0
#CALLS
[ "$failed" = 0 ]
