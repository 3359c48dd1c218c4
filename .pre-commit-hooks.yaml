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
- id: krmfn-check
  name: krmfn check
  description: Find what would fail in each cluster of a Flux repository, before commit.
  entry: krmfn check .
  language: python
  # Any file may be a generator's input or part of a chart, and a deleted one is in no list.
  always_run: true
  pass_filenames: false
