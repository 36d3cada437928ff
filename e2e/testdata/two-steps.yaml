steps:
  - shell: echo hi > out.txt
  - text: All done.
