"""`tracker=person`: depth finds everyone; motion, looks and build tell which is the target."""
