#!/bin/sh
# Gives these releases back to chart-operator, and uninstalls nothing. Run it once the last commit
# of --back-out is deployed. You can run it again. First name the kubectl context of the management
# cluster, and that of each workload cluster:
#VARIABLES

#COMMON

# Flux uninstalls the release when a HelmRelease is deleted, unless that is suspended.
remove_release() {
  state=$(management get "$release" --ignore-not-found \
    --output=jsonpath='{.metadata.name} suspend={.spec.suspend}') || exit
  case $state in
    '') ;;
    *' suspend=true') management delete "$release" --ignore-not-found --timeout=60s || exit ;;
    *) refuse "its HelmRelease is not suspended, so deleting it would uninstall the release. Run: flux suspend helmrelease --namespace=$namespace $name" ;;
  esac
}

# The Chart keeps an annotation that its App loses. And chart-operator upgrades only if the
# checksum of the values seems changed. A release without values has none, so it gets a false one.
lift_cordon() {
  set --
  for key in cordon-reason cordon-until; do
    on_app=$(note management "$app" "$key") && on_chart=$(note workload "$chart" "$key") || exit
    [ -n "$on_app" ] || [ -z "$on_chart" ] || set -- "$@" "chart-operator.giantswarm.io/$key-"
  done
  [ $# -gt 0 ] || return 0
  checksum=$(note workload "$chart" values-md5-checksum) || exit
  if [ -n "$checksum" ]; then change=-; else change==backed-out; fi
  workload annotate --overwrite "$chart" "$@" "chart-operator.giantswarm.io/values-md5-checksum$change" || exit
}

# Copies of values are shared, so each goes with the last HelmRelease that names it.
remove_unused() {
  used=$(management get helmreleases.helm.toolkit.fluxcd.io --output=jsonpath='{.items[*].spec.valuesFrom[*].name} {.items[*].spec.kubeConfig.secretRef.name} {.items[*].spec.chartRef.name} {.items[*].spec.chart.spec.sourceRef.name}') || exit
  for object in "$@"; do
    case " $used " in *" ${object#*/} "*) continue ;; esac
    case $object in
      helmchart.*) management api-resources --api-group=source.toolkit.fluxcd.io --output=name | grep -q '^helmcharts\.' || continue ;;
    esac
    maker=$(field management "$object" '.metadata.annotations.krmfn\.dev/generated-by') || exit
    case $object:$maker in
      helmchart.* | *:app-to-helmrelease*) management delete "$object" --ignore-not-found --timeout=60s || exit ;;
    esac
  done
}

# restore NAMESPACE APP CHART CHART_CONTEXT [KIND/NAME]...
restore() (
  about "$@"
  shift 4
  has_app=$(field management "$app" .metadata.name) || exit
  [ -n "$has_app" ] || refuse "the cluster does not have the App; deploy it first"
  reason=$(note management "$app" cordon-reason) || exit
  [ "$reason" != "#REASON" ] || refuse "the last commit is not deployed: the App still has the cordon"
  paused=$(field management "$app" '.metadata.annotations.app-operator\.giantswarm\.io/paused') || exit
  [ "$paused" != true ] || refuse "the App is paused; remove app-operator.giantswarm.io/paused from it, and chart-operator.giantswarm.io/paused from its Chart"
  has_chart=$(field workload "$chart" .metadata.name) || exit
  [ -n "$has_chart" ] || refuse "context $chart_context has no $chart"
  check_owner
  remove_release
  lift_cordon
  remove_unused "$@"
  state="is back with chart-operator"
  [ "$(note workload "$chart" paused)" != true ] ||
    state="is no longer Flux's, but its Chart is paused, so nothing deploys it yet. See that each App in its depends-on is backed out"
  printf '%s\n' "$namespace/$name $state"
)

failed=0
#CALLS
[ "$failed" = 0 ]
