# about NAMESPACE APP CHART CHART_CONTEXT
about() {
  namespace=$1 name=$2 chart_name=$3 chart_context=$4
  app=apps.application.giantswarm.io/$name
  chart=charts.application.giantswarm.io/$chart_name
  release=helmreleases.helm.toolkit.fluxcd.io/$name
}
management() { kubectl --context="${CONTEXT:?}" --namespace="$namespace" "$@"; }
workload() { kubectl --context="$chart_context" --namespace=giantswarm "$@"; }
refuse() { printf '%s\n' "$namespace/$name is left alone: $1" >&2; exit 1; }
field() { "$1" get "$2" --ignore-not-found --output=jsonpath="{$3}"; }
note() { field "$1" "$2" ".metadata.annotations.chart-operator\\.giantswarm\\.io/$3"; }
check_owner() {
  owner=$(note workload "$chart" app-name) || exit
  owner_namespace=$(note workload "$chart" app-namespace) || exit
  [ "${owner_namespace:-$namespace}/${owner:-$name}" = "$namespace/$name" ] ||
    refuse "the Chart in context $chart_context belongs to $owner_namespace/$owner"
}
