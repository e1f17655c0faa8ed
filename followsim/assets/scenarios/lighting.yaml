version: 1
description: From a bright, warm window side into a dim, cool corridor, where colour drops to 15 Hz
hall: wing
target:
  route:
    - [15, 2.6]
    - [18.8, 3.6]
    - [19.7, 7]
    - {at: [19.9, 11.6], finish: true}
    - [19.9, 21.8]
    - [14, 22.4]
walkers:
  - {route: [[18.7, 19], [18.7, 7], [19.6, 4.6], [24, 2]], meets: [19.5, 9], delay: [-0.6, 0.6]}
  - {route: [[24, 4.6], [17, 4.8], [9, 4]], meets: [17, 3.2], delay: [-1, 1]}
