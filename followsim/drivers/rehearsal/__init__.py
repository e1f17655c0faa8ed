"""The real drivers, run in real time against an emulated D1 and Kinect in the simulator."""
