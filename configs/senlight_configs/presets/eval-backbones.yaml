# Choosing a backbone is tuning, so it is done on dev data.
extends: eval-reader
split: dev
data: [{source: emobank}, {source: own}]
llm: null
recovery_scripts: 5
parity_messages: 50
