"""Value types and interfaces that cross between packages."""
