format: 1
configs:
  pole:
    env: {type: gymnasium, id: CartPole-v1}
policies: [random]
seeds: [0]
episodes: 3
