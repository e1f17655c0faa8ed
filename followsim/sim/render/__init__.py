"""Draws the hall and its people: meshes, textures, light, and the Numba rasteriser."""
