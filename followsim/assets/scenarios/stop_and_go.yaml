version: 1
description: The target stops, turns round, and walks back past the robot
hall: office
target:
  walk_for: 20
  route:
    - [14, 8]
    - {at: [17.5, 8], pause: [1, 2]}
    - [15.2, 8.9]
    - {at: [12.6, 9], pause: [0.4, 0.9]}
    - {at: [10.6, 8], finish: true}
    - {at: [8.4, 7], finish: true}
    - {at: [4, 7], finish: true}
    - [3.5, 11]
    - [10, 11.5]
walkers:
  - {route: [[26, 5], [15, 5.6], [4, 4]], meets: [15.2, 8.9], delay: [0, 3]}
  - {route: [[19.5, 10.5]], abreast: 2}
