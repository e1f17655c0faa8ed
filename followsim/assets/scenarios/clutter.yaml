version: 1
description: A route through furniture, some of it low, where the straight line is blocked
hall: lounge
target:
  route:
    - [4.6, 3.1]
    - {at: [7.4, 3.1], spread: 0.15}
    - {at: [7.6, 6.5], spread: 0.15}
    - {at: [11.2, 6.6], spread: 0.15}
    - {at: [11.3, 4.4], spread: 0.15, finish: true}
    - {at: [11.4, 3], spread: 0.15}
    - [16.2, 3]
    - [16.6, 8]
    - [16, 11]
walkers:
  - {route: [[10.5, 11.4]]}
  - {route: [[18, 8.4], [12, 8.8], [3, 9.6]], meets: [9, 7], delay: [-2, 2]}
