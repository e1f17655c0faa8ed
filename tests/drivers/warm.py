"""Loads the perception kernels once in the fork server, so that each follower starts quickly."""

from dataclasses import replace

from followsim import Odometry, RobotSpec
from followsim.perception.scan import Scanner
from tests.drivers.scenes import open_floor

Scanner(RobotSpec()).update(replace(open_floor(), odometry=Odometry()))
