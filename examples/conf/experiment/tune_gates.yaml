# @package _global_
# Optuna tunes gated_kcf's two occlusion gates on the mean score of four trials.
defaults:
  - override /tracker: gated_kcf
  - override /controller: pid
  - override /sensor: kinect_v2_sd
  - override /hydra/sweeper: optuna

mean_over:
  scenarios: [crossing, long_occlusion]
  seeds: [0, 1]

hydra:
  mode: MULTIRUN
  sweeper:
    n_trials: 6
    n_jobs: 2
    sampler:
      seed: 0
      n_startup_trials: 4
    params:
      tracker.apce_ratio: interval(0.1, 0.7)
      tracker.t_ratio: interval(1.0, 3.0)
