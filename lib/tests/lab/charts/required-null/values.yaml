budget:
  minAvailable: null
