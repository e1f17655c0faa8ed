version: 1
description: "The published experiment: the target walks away, a passer-by hides it, it turns right"
hall: office
target:
  lead: 2.5
  route:
    - [9, 10]
    - [14.5, 10]
    - {at: [16, 7.8], finish: true}
    - {at: [16.6, 6], finish: true}
    - {at: [16.4, 3.8], finish: true}
    - {at: [11, 3.6], finish: true}
    - [5.5, 5.5]
occluders:
  - {route: [[11, 13.4], [10.6, 7], [4, 7]], when: [12, 10], hides_for: [0.4, 0.7]}
