version: 1
description: Four people dressed alike cross paths; only motion and build tell them apart
hall: atrium
target:
  route:
    - [5, 11]
    - {at: [11, 11.5], spread: 0.4}
    - {at: [17.5, 10.5], spread: 0.4, finish: true}
    - [22, 10]
    - [22.5, 14.5]
    - [18, 16]
occluders:
  - route: [[10, 14.6], [14, 7.5], [18, 4]]
    when: [11.2, 11.5]
    hides_for: [1.1, 1.6]
    share: 0.62
    speed: [0.9, 1.2]
    look: {like_target: outfit}
walkers:
  - route: [[4.5, 8], [7.6, 11.2], [12, 15.5], [12, 20]]
    speed: [0.6, 0.9]
    meets: [7.6, 11.2]
    delay: [1.0, 1.6]
    look: {like_target: outfit}
  - route: [[11, 7], [14.4, 11], [17, 15], [20, 19]]
    speed: [0.6, 0.9]
    meets: [14.4, 11]
    delay: [0.9, 1.5]
    look: {like_target: outfit}
