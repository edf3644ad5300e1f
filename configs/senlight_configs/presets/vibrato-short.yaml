# A brief run on any backbone, to compare them. It is no reader to use.
task: reader
reader:
  backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
adapt:
  learning_rate: 0.002
  data:
    - {source: emobank, passes: 0.12}
    - {source: own, passes: 0.1}
context: null
calibrate:
  data: [{source: own_held_out}]
