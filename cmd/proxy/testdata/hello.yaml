steps:
  - text: Hello.
