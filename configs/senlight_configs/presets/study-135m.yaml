# The published figures for the shipped model.
extends: quickstart
prompts:
  - {source: chat-test}
  - {source: tasks-test}
teacher_prompts: 27
side_prompts: 36
layer_ranges: [[0, 15], [15, 30]]
questions: {source: arc-easy, limit: 60}
