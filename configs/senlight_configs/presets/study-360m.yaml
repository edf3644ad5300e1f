# The published figures for the model that `senlight train smollm2-360m` writes.
extends: quickstart
model: runs/smollm2-360m
prompts:
  - {source: chat-test, limit: 10}
  - {source: tasks-test, limit: 5}
teacher_prompts: 3
side_prompts: null
strengths: []
questions: {source: arc-easy, limit: 8}
