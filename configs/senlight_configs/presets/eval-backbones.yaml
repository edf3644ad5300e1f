# Choosing a backbone is tuning, so it is done on dev data.
extends: eval-reader
split: dev
data: [{source: emobank, limit: 500}, {source: own_held_out}]
llm: null
recovery_scripts: 1
parity_messages: 10
