# The shipped reader, for English and Chinese.
task: reader
reader:
  backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
  lora_rank: 24
adapt:
  learning_rate: 0.0006
  data:
    - {source: own, passes: 2.2}
    - {source: emobank, passes: 2, weight: 1.5}
    - {source: goemotions, passes: 0.26, favour_rare: 0.6, weight: 0.8}
    - {source: isarcasmeval, passes: 1.4}
    - {source: convabuse, passes: 2}
    - {source: xed, passes: 0.03, favour_rare: 1}
    - {source: clinc150, passes: 0.06}
    - {source: self_instruct}
    - {source: counsel_chat, passes: 0.5}
    - {source: ailuminate_self_harm, passes: 2}
context:
  learning_rate: 0.002
  data:
    - {source: own_conversations, passes: 20}
    - {source: convabuse, passes: 4}
    - {source: own, passes: 3}
calibrate:
  # Most of these dev messages were written to be near misses; on the held-out ones the rate is far lower.
  crisis_false_alarms: 0.11
  data:
    - {source: own}
    - {source: own_held_out}
    - {source: own_conversations}
    - {source: emobank}
    - {source: goemotions}
    - {source: isarcasmeval}
    - {source: convabuse}
