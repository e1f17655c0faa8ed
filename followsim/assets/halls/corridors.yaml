# Corridors 2.4 m wide that wind between closed offices.
version: 1
size: [22, 17]
height: 2.7
floor: {finish: tiles, colour: "#9fa59a"}
wall_colour: "#d8d8d0"
poster_spacing: 2.5
windows:
  - {start: [1, 0], end: [7, 0]}
  - {start: [15, 17], end: [21, 17]}
walls:
  - {start: [0, 2.4], end: [6, 2.4]}
  - {start: [6, 2.4], end: [6, 7.2], colour: "#c4d0d8"}
  - {start: [6, 7.2], end: [14, 7.2]}
  - {start: [14, 7.2], end: [14, 17]}
  - {start: [8.4, 0], end: [8.4, 4.8], colour: "#d8c8a8"}
  - {start: [8.4, 4.8], end: [16.4, 4.8]}
  - {start: [16.4, 4.8], end: [16.4, 12], colour: "#c9d6c0"}
  - {start: [16.4, 12], end: [22, 12]}
furniture:
  - {kind: plant, at: [7.95, 0.45]}
  - {kind: plant, at: [15.95, 5.3], size: [0.6, 0.6, 1.5]}
  - {kind: sofa, at: [18, 16.4], facing_deg: -90}
  - {kind: shelf, at: [14.3, 15.5]}
lighting:
  - {corners: [[6, 3], [17, 11]], brightness: 0.7, warmth: 0.15}
