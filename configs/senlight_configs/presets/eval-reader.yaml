# `senlight eval reader`. While you iterate, use --set split=dev --set llm=null.
models: [vibrato]
split: test
data:
  - {source: emobank}
  - {source: goemotions}
  - {source: isarcasmeval}
  - {source: convabuse}
  - {source: cped, limit: 1500}
  - {source: own}
  - {source: own_held_out}
  - {source: own_conversations}
llm:
  model: HuggingFaceTB/SmolLM2-1.7B-Instruct
  data: {source: emobank}
  dev_messages: 6
  messages: 30
recovery_scripts: 40
parity_messages: 150
