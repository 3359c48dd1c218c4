apps:
  bundled-api:
    values: {port: 8080}
  bundled-page:
    values: {showChart: true}
    dependsOn: bundled-api
