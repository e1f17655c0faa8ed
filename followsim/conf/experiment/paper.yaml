# @package _global_
# the published experiment: gated KCF and the band controller behind a slow walker
defaults:
  - override /scenario: paper
  - override /tracker: gated_kcf
  - override /controller: band

scenario:
  target:
    speed: [0.28, 0.31]
