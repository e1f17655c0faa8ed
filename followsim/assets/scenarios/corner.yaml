version: 1
description: Sharp turns round walls, out of sight for seconds
hall: corridors
target:
  route:
    - [3.8, 1.8]
    - {at: [6.5, 1.9], spread: 0.1}
    - {at: [6.55, 3.6], spread: 0.1}
    - {at: [8, 5.3], spread: 0.1}
    - {at: [12.8, 5.4], finish: true}
    - {at: [14.7, 6.5], spread: 0.15}
    - [15.6, 12.7]
    - [20.5, 13.4]
walkers:
  - {route: [[15, 15], [15, 6.6], [7, 6.6], [7.8, 3], [7.4, 0.7], [0.8, 0.6]], meets: [10, 6], delay: [-1, 1]}
