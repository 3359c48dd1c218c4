settings:
  mode: plain
  proxy: null
