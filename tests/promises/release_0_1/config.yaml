format: 1
extends: nes_demo
env: {max_steps: 400}
run: {episodes: 2, policy: scripted}
