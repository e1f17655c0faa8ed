version: 1
description: The target passes behind pillars and changes direction while hidden
hall: atrium
target:
  route:
    - [24, 5.9]
    - {at: [27.1, 5.9], spread: 0.1}
    - {at: [27.1, 7.4], spread: 0.1, pause: [0.3, 0.9]}
    - {at: [28.85, 10], spread: 0.1}
    - {at: [28.9, 12.1], spread: 0.1}
    - {at: [30.4, 12.1], spread: 0.1, pause: [0.2, 0.6]}
    - {at: [31.6, 13.2], finish: true}
    - [30.5, 17]
    - [24.5, 17.5]
    - [21, 14]
walkers:
  - {route: [[34, 3], [32, 8.5], [33.5, 13], [34.8, 19]], meets: [28.8, 10], delay: [-2, 0]}
  - {route: [[23, 10.5]], abreast: 2}
