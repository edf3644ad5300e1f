# The published figures for the model that `senlight train smollm2-360m` writes.
extends: quickstart
model: runs/smollm2-360m
prompts:
  - {source: chat-test, limit: 12}
  - {source: tasks-test, limit: 6}
teacher_prompts: 3
strengths: []
questions: {source: arc-easy, limit: 12}
