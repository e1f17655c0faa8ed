version: 1
description: A 1 m door with oncoming people
hall: wing
target:
  route:
    - [4, 2.6]
    - [7.6, 4.4]
    - {at: [8, 6], spread: 0}
    - {at: [8, 8], spread: 0}
    - [9.6, 10]
    - {at: [11.6, 11], finish: true}
    - [15.5, 12.5]
    - [15, 17]
    - [9, 17]
walkers:
  - route: [[4, 14], [7.6, 9], {at: [8, 7.6], spread: 0}, {at: [8, 6.3], spread: 0}, [9.6, 5], [16, 3]]
    meets: [8, 7]
    delay: [-3.6, -2.6]
  - route: [[3, 12], [6.6, 8.6], {at: [7.9, 7.7], spread: 0}, {at: [8, 6.4], spread: 0}, [9.8, 5.4], [14, 4.6]]
    meets: [8, 7]
    delay: [2.2, 3.2]
  - route: [[16, 15], [11, 8.6], {at: [8.1, 7.8], spread: 0}, {at: [8, 6.2], spread: 0}, [6, 4.6], [1.5, 4.5]]
    meets: [8, 7]
    delay: [7, 9]
