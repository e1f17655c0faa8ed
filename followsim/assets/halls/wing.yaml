# A sunny room, with a 1 m door to a back room and an opening into a dim corridor.
version: 1
size: [26, 24]
height: 2.8
floor: {finish: carpet, colour: "#8b8f99"}
wall_colour: "#ddd6c6"
windows:
  - {start: [1, 0], end: [25, 0]}
walls:
  - {start: [0, 7], end: [18, 7], doors: [{at: [8, 7], width: 1.0}]}
  - {start: [18, 7], end: [18, 20.8]}
  - {start: [21.2, 7], end: [21.2, 24]}
  - {start: [21.2, 7], end: [26, 7]}
  - {start: [0, 20.8], end: [18, 20.8], colour: "#b9c4c9"}
furniture:
  - {kind: sofa, at: [14.5, 6.4], facing_deg: -90, colour: "#b0803c"}
  - {kind: plant, at: [12.6, 6.4]}
  - {kind: plant, at: [25.2, 0.8]}
  - {kind: shelf, at: [23.6, 6.7], facing_deg: -90}
  - {kind: seat, at: [25.4, 3], facing_deg: 180}
  - {kind: seat, at: [25.4, 3.8], facing_deg: 180}
  - {kind: plant, at: [5.6, 6.4]}
  - {kind: shelf, at: [0.3, 11]}
  - {kind: table, at: [2, 17], size: [0.9, 1.8, 0.74]}
  - {kind: seat, at: [1, 17]}
  - {kind: desk, at: [9, 19.6], facing_deg: -90}
  - {kind: plant, at: [17.2, 8]}
lighting:
  - {corners: [[0, 0], [26, 5]], brightness: 2.0, warmth: 0.7}
  - {corners: [[18, 7.5], [26, 24]], brightness: 0.13, warmth: -0.7}
  - {corners: [[0, 21], [18, 24]], brightness: 0.13, warmth: -0.7}
