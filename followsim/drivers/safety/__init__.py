"""The supervisor: a small process that owns a real base and decides whether it may move."""
