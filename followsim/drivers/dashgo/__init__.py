"""The EAI DashGo D1 over its serial port."""
