# MetaDrive's generalisation experiment: train on more and more maps, and drive on others.
name: Generalisation in MetaDrive
train: true
configs:
  driver:
    extends: metadrive_driver
    train: {steps: 1_500_000}
matrix:
  env.num_scenarios: [1, 10, 100, 1000]
seeds: [0]
episodes: 100
