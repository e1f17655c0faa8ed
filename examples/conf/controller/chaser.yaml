_target_: chaser.Chaser
gain: 2.0
