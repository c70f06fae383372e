apiVersion: example.com/v1
kind: Page
metadata:
  name: home
spec:
  html: <h1>Welcome</h1>
