apiVersion: example.com/v1
kind: Banner
metadata:
  name: welcome
spec:
  text: Welcome
