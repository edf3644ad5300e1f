# The default of `senlight ablate`: small enough for a laptop, so its intervals are wide.
model: smollm2-135m
prompts:
  - {source: chat-test, limit: 18}
  - {source: tasks-test, limit: 9}
levels: [-1, 0, 1]
teacher_prompts: 6
side_prompts: 12
strengths: [0.5, 1.4]
questions: {source: easy, limit: 16}
