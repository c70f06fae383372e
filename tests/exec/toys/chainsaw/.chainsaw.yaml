apiVersion: chainsaw.kyverno.io/v1alpha2
kind: Configuration
metadata: {name: toys}
spec:
  timeouts: {assert: 8s, cleanup: 2m}
  namespace: {fastDelete: true}
  discovery: {excludeTestRegex: chainsaw/excluded}
