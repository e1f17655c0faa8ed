"""What each ROS does in its own way."""

import time
from contextlib import closing
from xmlrpc.client import ServerProxy

import pytest

from followsim import DriverFault, RobotSpec, Twist
from followsim.drivers.ros.base import RosBase
from followsim.drivers.safety.supervisor import Supervisor
from followsim.drivers.settings import LiveSettings, Topics
from tests.drivers.page import wait_for
from tests.drivers.peers import RosWheels


def test_rosnode_kill_stops_the_base_and_ends_the_run(ros, node):
    if ros == "ros2":
        pytest.skip("ROS 2 cannot shut a node down from outside")
    import rosgraph

    with (
        closing(RosWheels(node, ros)) as wheels,
        closing(Supervisor(LiveSettings(base=ros), RobotSpec())) as supervisor,
    ):

        def follow():
            supervisor.drive(Twist(0.3, 0), time.monotonic())
            supervisor.tracking()
            supervisor.start()
            return supervisor.status

        supervisor.choose()
        wait_for(lambda: follow() and wheels.moving)
        master = rosgraph.Master("test")
        names = dict(master.getSystemState()[0])["/cmd_vel"]
        (name,) = (name for name in names if f"supervisor_{supervisor.pid}_" in name)
        with ServerProxy(master.lookupNode(name)) as victim:
            victim.shutdown("test", "rosnode kill")
        wait_for(lambda: follow() and not wheels.moving, timeout=2)
        with pytest.raises(DriverFault, match="shut down"):
            wait_for(lambda: not follow(), timeout=5)
        assert not wheels.moving


def test_a_latched_button_that_was_pressed_before_the_run_is_seen(ros, node):
    from std_msgs.msg import Bool

    if ros == "ros1":
        button = node._rospy.Publisher("/button", Bool, latch=True, queue_size=1)
        node._ends.append(button)
    else:
        latched = node._qos.DurabilityPolicy.TRANSIENT_LOCAL
        profile = node._qos.QoSProfile(depth=1, durability=latched)
        button = node._node.create_publisher(Bool, "/button", profile)
    button.publish(Bool(data=True))
    settings = LiveSettings(base=ros, topics=Topics(emergency="/button"))
    with closing(RosWheels(node, ros)), closing(RosBase(settings, RobotSpec())) as base:
        wait_for(lambda: base.read().blocked == "emergency button", timeout=4)
