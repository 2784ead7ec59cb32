# MetaDrive's generalisation experiment: train on more and more maps, and drive on others.
# The trainings are short. For the full driver, add train.steps=10000000.
name: Generalisation in MetaDrive
train: true
configs:
  driver:
    extends: ../train_metadrive.yaml
    train:
      steps: 1000000
      curriculum: !replace {400000: [env.driving_reward=0.025]}
      eval: {overrides: [env.start_seed=5000, env.num_scenarios=1000, env.max_steps=1000]}
matrix:
  env.num_scenarios: [1, 10, 100, 1000]
seeds: [0]
episodes: 100
