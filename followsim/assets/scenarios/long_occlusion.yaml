version: 1
description: Someone walks between the robot and the target for 3 to 6 s, then turns off
hall: office
target:
  route:
    - [25, 7]
    - {at: [19, 7.5], spread: 0.5}
    - {at: [12.5, 8.6], spread: 0.5, finish: true}
    - [5, 8]
    - [4, 11]
    - [7, 11.5]
occluders:
  - route: [[24, 10.6], [21, 11.5], [27, 13]]
    when: [21.5, 7.3]
    hides_for: [3.2, 5.8]
    share: 0.55
walkers:
  - {route: [[6, 4.5], [17, 5], [27, 4.5]], meets: [17, 5], delay: [-2, 2]}
  - {route: [[15, 13.4]]}
