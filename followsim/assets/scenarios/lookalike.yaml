version: 1
description: Someone in the same top hides the target, and leaves where it was heading
hall: atrium
target:
  route:
    - [6, 7]
    - {at: [12, 7], spread: 0.4}
    - {at: [14, 10.5], spread: 0.4}
    - {at: [15, 13], finish: true}
    - [15.5, 16]
    - [9, 16.5]
    - [7, 13]
occluders:
  - route: [[10, 3.8], [16, 6.6], [23, 4]]
    when: [11.6, 7]
    hides_for: [1.5, 2.2]
    share: 0.65
    speed: [0.9, 1.2]
    look: {like_target: top}
walkers:
  - {route: [[20, 17], [9, 10.5], [2, 10]], meets: [9, 10.5], delay: [-2, 2]}
