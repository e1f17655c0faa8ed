"""Recording runs as ROS 2 bags, and replaying bags of either ROS."""
