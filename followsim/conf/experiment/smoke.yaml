# @package _global_
# a quick set for CI: three scenarios by two seeds
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scenario: paper,crossing,corner
      seed: 0,1
