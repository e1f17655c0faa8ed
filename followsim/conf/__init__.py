"""Hydra's view of the settings: groups, presets, overrides, launchers and sweepers."""
