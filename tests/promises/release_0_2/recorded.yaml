env: {type: gymnasium, id: CartPole-v1}
run: {episodes: 1, dataset: true, reset_options: {low: -0.01, high: 0.01}}
