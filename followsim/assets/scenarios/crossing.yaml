version: 1
description: Several passers-by cut the line of sight, from both sides
hall: office
target:
  route:
    - [6, 8]
    - {at: [12, 8.5], spread: 0.5}
    - {at: [18.5, 7.5], spread: 0.5, finish: true}
    - [25, 7.5]
    - [26, 11]
    - [22, 11.5]
occluders:
  - {route: [[7.5, 11.5], [7, 4.6], [2, 3]], when: [8.8, 8.2]}
  - {route: [[11, 4.8], [10.6, 12], [3, 13]], when: [12, 8.5]}
  - {route: [[14, 12], [13.6, 4], [10, 2.4]], when: [15.2, 8]}
walkers:
  - {route: [[13, 2.5], [11.2, 8.4], [12.5, 13.5]], meets: [10.4, 8.3], delay: [-0.8, 0.8]}
  - {route: [[19, 13], [13, 8], [4, 5]], meets: [13.6, 8.2], delay: [1, 2]}
  - {route: [[27, 13], [20, 10.4], [3, 10.4]], abreast: 2}
