steps:
  - text: Hello. (mocked by script.yaml)
