_target_: nearest.NearestPerson
uses_depth: true
min_width: 0.2
max_width: 0.8
