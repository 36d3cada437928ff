rules:
  - when: {kind: side}
    text: '{"complexity_reasoning": "easy", "complexity_score": 1}'
    usage: {input: 11, output: 3}
steps:
  - shell: echo hi > out.txt
    usage: {input: 12345, cache_read: 3000, cache_write: 700, output: 450, reasoning: 100}
  - text: All done.
    usage: {input: 67, cache_read: 20000, cache_write: 89, output: 21}
