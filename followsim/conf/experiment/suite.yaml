# @package _global_
# every scenario by ten seeds
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scenario: glob(*)
      seed: range(10)
