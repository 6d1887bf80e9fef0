"""ROS 1 and ROS 2 bags, read through rosbags, which is an extra and is imported only for a bag."""
