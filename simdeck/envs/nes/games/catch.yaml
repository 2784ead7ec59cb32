# simdeck's own game, assembled from catch.oph.
name: catch
rom: catch.nes
sha1: ["9fcf5b7f6374fcc141720c4845c9cb34745f497e"]
variables:
  score: 0x12
  lives: 0x13
  balls_left: 0x14
  paddle_x: 0x15
  ball_x: 0x16
  ball_y: 0x17
reward:
  score: 1
done:
  any:
    - {variable: lives, equals: 0}
    - {variable: balls_left, equals: 0}
actions: [[], [left], [right]]
start:
  - frames: 10
  - {randomize: [0x10, 0x11], press: [start], frames: 1}
  - frames: 2
