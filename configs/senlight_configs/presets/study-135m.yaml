# The published figures for the shipped model.
extends: quickstart
prompts:
  - {source: chat-test, limit: 48}
  - {source: tasks-test, limit: 24}
teacher_prompts: 18
side_prompts: 18
layer_ranges: [[0, 15], [15, 30]]
questions: {source: arc-easy, limit: 48}
