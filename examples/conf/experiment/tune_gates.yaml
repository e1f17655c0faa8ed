# @package _global_
# Optuna tunes gated_kcf's two occlusion gates on the mean score of six trials.
defaults:
  - override /tracker: gated_kcf
  - override /controller: mppi
  - override /hydra/sweeper: optuna

mean_over:
  scenarios: [paper, lookalike]
  seeds: [0, 1, 2]

hydra:
  mode: MULTIRUN
  sweeper:
    n_trials: 8
    n_jobs: 2
    sampler:
      seed: 0
      n_startup_trials: 4
    params:
      tracker.apce_ratio: interval(0.1, 0.7)
      tracker.t_ratio: interval(1.0, 3.0)
