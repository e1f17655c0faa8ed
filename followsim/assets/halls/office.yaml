# An office lobby: windows on the south side, a reception desk, seats and four pillars.
version: 1
size: [30, 20]
floor: {finish: tiles, colour: "#b9b2a4"}
windows:
  - {start: [2, 0], end: [13, 0]}
  - {start: [17, 0], end: [28, 0]}
walls:
  - {start: [0, 16], end: [30, 16], doors: [{at: [6, 16], width: 1.6}, {at: [24, 16], width: 1.6}]}
pillars:
  - {at: [8, 3]}
  - {at: [22, 3]}
  - {at: [8, 13.2]}
  - {at: [22, 13.2]}
furniture:
  - {kind: desk, at: [15, 14.6], facing_deg: -90, size: [0.8, 4, 1.1]}
  - {kind: shelf, at: [11.5, 15.7], facing_deg: -90}
  - {kind: shelf, at: [18.5, 15.7], facing_deg: -90}
  - {kind: sofa, at: [11, 0.8], facing_deg: 90}
  - {kind: sofa, at: [19, 0.8], facing_deg: 90, colour: "#46607a"}
  - {kind: sofa, at: [29.3, 8], facing_deg: 180, colour: "#56705a"}
  - {kind: seat, at: [29.4, 10.2], facing_deg: 180}
  - {kind: seat, at: [29.4, 11], facing_deg: 180}
  - {kind: seat, at: [13.6, 0.7], facing_deg: 90}
  - {kind: seat, at: [16.4, 0.7], facing_deg: 90}
  - {kind: table, at: [15, 0.8], facing_deg: 90, size: [0.7, 1.2, 0.45]}
  - {kind: bench, at: [0.5, 12]}
  - {kind: plant, at: [0.8, 0.8]}
  - {kind: plant, at: [9.2, 0.7]}
  - {kind: plant, at: [21, 0.7]}
  - {kind: plant, at: [29.2, 5.8]}
  - {kind: plant, at: [29.2, 15.2]}
  - {kind: plant, at: [9.6, 15.3]}
  - {kind: plant, at: [20.4, 15.3]}
lighting:
  - {corners: [[0, 0], [30, 4]], brightness: 1.5, warmth: 0.25}
  - {corners: [[0, 12], [30, 20]], brightness: 0.75, warmth: -0.1}
