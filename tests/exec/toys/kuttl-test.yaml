apiVersion: kuttl.dev/v1beta1
kind: TestSuite
testDirs: [./kuttl]
timeout: 20
skipDelete: true
