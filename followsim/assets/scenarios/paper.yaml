version: 1
description: "The published experiment: the target walks away, a passer-by hides it, it turns right"
hall: office
target:
  lead: 2.5
  route:
    - [9, 10]
    - [15, 10]
    - {at: [17, 7.5], finish: true}
    - {at: [17.6, 6], finish: true}
    - {at: [18, 4], finish: true}
    - [18, 3.4]
    - [16, 2.6]
    - [11, 3]
    - [9.5, 5]
occluders:
  - {route: [[11, 13.4], [10.6, 6], [5, 3]], when: [12, 10], hides_for: [0.4, 0.7]}
