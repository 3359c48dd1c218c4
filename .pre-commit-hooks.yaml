- id: validate-app
  name: validate-app
  description: Check Giant Swarm Apps and Flux HelmReleases, and their values, before commit.
  entry: validate-app --format text
  language: python
  # A changed ConfigMap can break a release in another file, so the hook reads whole folders.
  # Name yours in `args`, along with any options.
  args: [.]
  pass_filenames: false
  files: \.(ya?ml|json)$
