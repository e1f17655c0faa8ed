"""From depth images to ranges and obstacles."""
