# Escape from Pong by Adam Gashlin: Debian's efp.nes, and efpbw.nes with the controls reversed.
# Steer the ball off the screen. The game has no end, so episodes end at max_steps.
name: efp
sha1: ["adb88b80354eb91c820205a2d62dbfaf56a4646e", "cb2f134b92554c2ce0794766cf435e35b669c481"]
variables:
  level_pointer: {address: 0x31, size: 2}
  ball_x: 0x13
  ball_y: 0x14
reward:
  # A point for each level. The pointer moves on by the level's length, and back after the last.
  level_pointer: {rise: 1, fall: 1, clip: 1}
actions: [[], [up], [down], [left], [right], [up, left], [up, right], [down, left], [down, right]]
start:
  - frames: 72  # The first level is shown for about a second before the ball moves.
