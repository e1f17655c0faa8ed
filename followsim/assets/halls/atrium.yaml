# A tall concourse. Its polished floor returns no depth, and four big pillars stand at its east end.
version: 1
size: [36, 22]
height: 4.2
floor: {finish: polished, colour: "#a9adb0"}
wall_colour: "#cfd2cf"
windows:
  - {start: [3, 22], end: [33, 22]}
  - {start: [0, 5], end: [0, 17]}
pillars:
  - {at: [26, 7], width: 1.2}
  - {at: [30, 11], width: 1.2}
  - {at: [26, 15], width: 1.2}
  - {at: [33, 16], width: 1.2, shape: round}
  - {at: [5, 18], width: 0.8, shape: round}
  - {at: [15, 19.5], width: 0.8, shape: round}
furniture:
  - {kind: desk, at: [12, 1.2], facing_deg: 90, size: [0.9, 5, 1.1], colour: "#5d4a3a"}
  - {kind: bench, at: [9, 21.4], facing_deg: -90}
  - {kind: bench, at: [20, 21.4], facing_deg: -90}
  - {kind: sofa, at: [22, 0.7], facing_deg: 90, colour: "#3d5a66"}
  - {kind: sofa, at: [35.3, 6], facing_deg: 180}
  - {kind: plant, at: [8, 0.8], size: [0.9, 0.9, 1.9]}
  - {kind: plant, at: [16, 0.8]}
  - {kind: plant, at: [24, 21.2], size: [0.9, 0.9, 1.9]}
  - {kind: plant, at: [35.2, 9]}
  - {kind: plant, at: [0.9, 20.8]}
lighting:
  - {corners: [[0, 16], [36, 22]], brightness: 1.5, warmth: -0.15}
  - {corners: [[0, 0], [36, 4]], brightness: 0.7, warmth: 0.3}
