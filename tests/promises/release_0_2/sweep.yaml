train: true
configs: {pole: train.yaml}
policies: [random]
episodes: 2
