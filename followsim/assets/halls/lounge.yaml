# A lounge full of furniture, much of it below the camera's view at close range.
version: 1
size: [20, 14]
floor: {finish: wood, colour: "#b08e68"}
wall_colour: "#d6d0c2"
windows:
  - {start: [2, 14], end: [18, 14]}
pillars:
  - {at: [14.2, 9.6], width: 0.5, shape: round}
furniture:
  - {kind: table, at: [6.2, 4.3], size: [1.2, 1.2, 0.42], colour: "#5a4636"}
  - {kind: sofa, at: [4.2, 4.9], facing_deg: 0, colour: "#4d6a78"}
  - {kind: sofa, at: [6, 1.6], facing_deg: 90}
  - {kind: plant, at: [8.7, 2.4]}
  - {kind: box, at: [8.55, 5.5], size: [0.6, 0.6, 0.25]}
  - {kind: seat, at: [8.8, 4.4], facing_deg: 180}
  - {kind: bench, at: [9, 7.8], facing_deg: 90}
  - {kind: seat, at: [6.4, 7.2]}
  - {kind: box, at: [10.2, 5.5], size: [0.5, 0.6, 0.3], colour: "#4a5560"}
  - {kind: table, at: [12.8, 5.6], size: [0.8, 1.4, 0.74]}
  - {kind: seat, at: [13.7, 5.6], facing_deg: 180, colour: "#8a8a40"}
  - {kind: box, at: [12.3, 4.0], size: [0.4, 0.4, 0.2]}
  - {kind: plant, at: [10, 2.2]}
  - {kind: sofa, at: [13, 1], facing_deg: 90, colour: "#6a5a7a"}
  - {kind: table, at: [15, 4.4], size: [0.8, 0.8, 0.42]}
  - {kind: shelf, at: [19.7, 6], facing_deg: 180}
  - {kind: desk, at: [10, 12.6], facing_deg: -90}
  - {kind: plant, at: [19.2, 13.2]}
lighting:
  - {corners: [[0, 10], [20, 14]], brightness: 1.5, warmth: 0.1}
  - {corners: [[0, 0], [20, 3]], brightness: 0.7, warmth: 0.4}
