#!/bin/sh
# Removes the live Apps and Charts that Flux has replaced, and uninstalls nothing. Run it once the
# last commit is deployed. It can be run again. First name the kubectl context of the management
# cluster, and that of each workload cluster:
#VARIABLES

# retire NAMESPACE APP CHART CHART_CONTEXT
retire() (
  namespace=$1 name=$2 chart=charts.application.giantswarm.io/$3 chart_context=$4
  app=apps.application.giantswarm.io/$name release=helmreleases.helm.toolkit.fluxcd.io/$name
  management() { kubectl --context="${CONTEXT:?}" --namespace="$namespace" "$@"; }
  workload() { kubectl --context="$chart_context" --namespace=giantswarm "$@"; }
  refuse() { printf '%s\n' "$namespace/$name is left alone: $1" >&2; exit 1; }
  field() { "$1" get "$2" --ignore-not-found --output=jsonpath="{$3}"; }
  note() { field workload "$chart" ".metadata.annotations.chart-operator\\.giantswarm\\.io/$1"; }
  # A paused object keeps its operator's finalizer for ever, so that one is taken off.
  remove() {
    index=$("$1" get "$2" --output=go-template="{{range \$i, \$f := .metadata.finalizers}}{{if eq \$f \"$3\"}}{{\$i}}{{end}}{{end}}") || exit
    at="\"path\":\"/metadata/finalizers/$index\""
    [ -z "$index" ] || "$1" patch "$2" --type=json \
      --patch="[{\"op\":\"test\",$at,\"value\":\"$3\"},{\"op\":\"remove\",$at}]" || exit
    "$1" delete "$2" --ignore-not-found --timeout=60s || exit
  }

  has_app=$(field management "$app" .metadata.name) || exit
  has_chart=$(field workload "$chart" .metadata.name) || exit
  [ -n "$has_app$has_chart" ] || { printf '%s\n' "$namespace/$name is gone already"; exit 0; }
  [ "$(field management "$release" '.metadata.annotations.krmfn\.dev/handover')" = finished ] ||
    refuse "the last commit is not deployed, so the App would come back"
  [ "$(field management "$release" '.status.conditions[?(@.type=="Ready")].status')" = True ] ||
    refuse "its HelmRelease is not Ready"
  [ -n "$has_chart" ] || refuse "context $chart_context has no $chart"
  owner=$(note app-name) && owner_namespace=$(note app-namespace) || exit
  [ "${owner_namespace:-$namespace}/${owner:-$name}" = "$namespace/$name" ] ||
    refuse "the Chart in context $chart_context belongs to $owner_namespace/$owner"
  [ -n "$(note cordon-reason)" ] && [ -n "$(note cordon-until)" ] ||
    refuse "its Chart does not carry the cordon, so deleting it would uninstall the release"

  [ -z "$has_app" ] || management annotate --overwrite "$app" app-operator.giantswarm.io/paused=true || exit
  workload annotate --overwrite "$chart" chart-operator.giantswarm.io/paused=true || exit
  [ -z "$has_app" ] || remove management "$app" operatorkit.giantswarm.io/app-operator-app
  remove workload "$chart" operatorkit.giantswarm.io/chart-operator-chart
)

failed=0
#CALLS
[ "$failed" = 0 ]
