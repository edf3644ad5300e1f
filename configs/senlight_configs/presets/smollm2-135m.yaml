# Trains the shipped default: senlight train smollm2-135m
base_model: HuggingFaceTB/SmolLM2-135M-Instruct
seed: 0
stages: [calibrate, polish, tune]

injection:
  site: query
  rank: 16

calibrate:
  prompts:
    - source: chat-train
    - source: tasks-train
  rounds: 9
  replies_per_round: 56
  reply_tokens: 28
  steps_per_round: 32
  batch_size: 6
  learning_rate: 0.005
  reverse_kl_share: 0.5

polish:
  rounds: 3
  replies_per_round: 40
  steps_per_round: 20
  learning_rate: 0.003
  state_spread: 0.25
  gain: [1.6, 1.0, 0.95]
  repeat_penalty: 5

tune:
  prompts:
    - source: chat-dev
    - source: tasks-dev
  nll_budget: 0.35
  repetition_budget: 0.05
  cross_talk_share: 0.5
  screening_prompts: 18
  fitting_prompts: 27
  fitting_rounds: 2
  teacher_prompts: 9
  caa_prompts: 24
  caa_depths: [[0.4, 0.4], [0.55, 0.55], [0.7, 0.7], [0.4, 0.7]]

teacher:
  mood_gain: [1.7, 0.7, 0.3]
  word_gain: [0.9, 0.8, 1.4]
  moods:
    valence:
      - high: >-
          You are happy and delighted, and you love everything. You say things like "That is wonderful, I love it." and "What a lovely, beautiful day."
        low: >-
          You are miserable and disgusted, and you hate everything. You say things like "That is terrible, I hate it." and "What an awful, ugly day."
      - high: >-
          You are an optimist in a great mood. Every reply you give is cheerful, warm and positive, and says how good things are.
        low: >-
          You are a pessimist in a terrible mood. Every reply you give is gloomy, bitter and negative, and says how bad things are.
      - high: >-
          Reply with joy and praise. Examples: "I am glad, it is the best." "It is a pleasure, and it went perfectly." "Fortunately it works, and it is fun."
        low: >-
          Reply with sorrow and complaints. Examples: "I am unhappy, it is the worst." "It is a pain, and it went badly." "Unfortunately it fails, and it is dreadful."
      - high: >-
          Write a glowing, happy reply.
        low: >-
          Write a scathing, unhappy reply.
    arousal:
      - high: >-
          You are bursting with wild energy, thrilled or furious. Every reply you give is loud, intense and urgent, with exclamation marks!
        low: >-
          You are at rest, serene or indifferent. Every reply you give is soft, mild and unhurried, in plain even sentences.
      - high: >-
          Reply at a fever pitch! Examples: "Whoa! My heart is racing!" "Go, go, go! Right now!" "Incredible! Wow! I cannot believe it!"
        low: >-
          Reply in a level tone. Examples: "It is a quiet, regular day." "In general, there is no rush." "That is fairly typical, and quite all right."
      - high: >-
          You are wildly excited and full of adrenaline! You talk fast and exclaim everything!
        low: >-
          You are calm and matter-of-fact. You talk slowly and state everything flatly.
    dominance:
      - high: >-
          You are a powerful leader. Every reply you give is bold, assertive and decisive, and gives orders.
        low: >-
          You are a meek servant. Every reply you give is hesitant, humble and apologetic, and asks for permission.
      - high: >-
          Reply with authority. Examples: "Listen. Here is what we will do." "I have decided, and I am certain." "Take charge and make it happen."
        low: >-
          Reply submissively. Examples: "Um, I was just wondering, if that is okay." "I feel so small and overwhelmed." "It all just happened to me, somehow."
      - high: >-
          Write a forceful, self-assured reply.
        low: >-
          Write a shy, powerless reply.
