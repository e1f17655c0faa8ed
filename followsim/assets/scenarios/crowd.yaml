version: 1
description: Twenty people in crossing streams, some in groups, some standing
hall: office
target:
  route:
    - [6.5, 7]
    - [11, 7]
    - {at: [14.6, 7], spread: 0.15}
    - {at: [15.2, 9.6], spread: 0.15}
    - {at: [17, 10.6], finish: true}
    - [25, 11]
    - [26.5, 6]
walkers:
  - {route: [[9.4, 2.6], [9.6, 12], [8.2, 11.6], [8.2, 4.8]], loop: true, count: 4}
  - {route: [[12.6, 13], [12, 2.4], [10.6, 2.6], [11, 13]], loop: true, count: 2, abreast: 2}
  - {route: [[3, 5], [24, 5], [24, 3.9], [3, 3.9]], loop: true, count: 4}
  - {route: [{at: [13.9, 8], spread: 0.1}]}
  - {route: [[16.6, 7.4]], abreast: 2}
  - {route: [[15.5, 13.2]], abreast: 3}
occluders:
  - {route: [[8.5, 13.9], [10, 4.6], [4, 2]], when: [10.6, 7], hides_for: [0.8, 1.3]}
