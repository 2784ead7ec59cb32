# PPO learns md_tactical on its maps 0-999, and is evaluated on maps that it has not seen.
extends: md_tactical
seed: 0
vector: {num_envs: 64, executor: serial}
train:
  steps: 400_000
  threads: 1
  hyperparameters:
    n_steps: 32
    batch_size: 512
    n_epochs: 6
    gamma: 0.97
    gae_lambda: 0.85
    ent_coef: 0.01
    learning_rate: {start: 2.0e-3, end: 1.0e-4}
    policy_kwargs: {net_arch: [64, 64]}
  eval: {episodes: 0, overrides: [env.start_seed=20000]}
