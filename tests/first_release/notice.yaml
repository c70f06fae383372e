apiVersion: team.example.com/v1
kind: Notice
metadata:
  name: news
spec:
  text: hello
