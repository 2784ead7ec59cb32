env: {type: gymnasium, id: CartPole-v1}
wrappers: [normalize_observation]
train:
  steps: 64
  threads: 1
  checkpoint_every: 64
  eval: {episodes: 2, every: 64}
  hyperparameters: {n_steps: 32, batch_size: 32, policy_kwargs: {net_arch: [4]}}
