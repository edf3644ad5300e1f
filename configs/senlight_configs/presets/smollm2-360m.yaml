# A short run, sized for two CPU cores. With more, use the smollm2-135m preset and change its base_model.
extends: smollm2-135m
base_model: HuggingFaceTB/SmolLM2-360M-Instruct
stages: [calibrate, tune]

calibrate:
  rounds: 3
  replies_per_round: 32
  reply_tokens: 24
  steps_per_round: 24
  batch_size: 4

polish: null

tune:
  screening_prompts: 6
  fitting_prompts: 12
  fitting_rounds: 1
  teacher_prompts: 3
  caa_prompts: 9
  caa_depths: [[0.55, 0.55], [0.4, 0.7]]

# With no polish stage, its stronger valence and its repeat penalty apply from the start.
teacher:
  mood_gain: [2.2, 0.7, 0.3]
  word_gain: [1.2, 0.8, 1.3]
  repeat_penalty: 5
