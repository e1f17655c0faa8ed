"""Any base or camera on ROS 1 or ROS 2, through the user's own rospy or rclpy."""
