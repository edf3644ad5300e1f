# A few minutes of training on any backbone, to compare them. It is no reader to use.
task: reader
reader:
  backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
adapt:
  learning_rate: 0.002
  data:
    - {source: emobank, passes: 0.3}
    - {source: own, passes: 0.25}
context: null
calibrate:
  data: [{source: own}]
