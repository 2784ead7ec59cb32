# BladeBuster, a homebrew shooter by High Level Challenge: the two-minute score attack, on one life.
name: bladebuster
variables:
  score: {address: 0x6A22, size: 3, order: big, encoding: base100}  # in tens of points
  lives: 0x6A08
reward:
  score: {rise: 0.01}  # 1 for a thousand points
done: {variable: lives, change: true, below: 0}
actions: [[], [a], [a, left], [a, right], [a, up], [a, down]]
start:
  - frames: 200
  - {press: start, frames: 5}
  - frames: 245
