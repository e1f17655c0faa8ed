<?xml version="1.0"?>
<!-- A round differential-drive base with a camera mast. The DashGo D1's figures, or another
     robot's, fill the placeholders. The base frame is on the floor, between the wheels. -->
<robot name="base">
  <link name="body">
    <inertial>
      <origin xyz="0 0 0.12"/>
      <mass value="$body_mass"/>
      <inertia ixx="$inertia" iyy="$inertia" izz="$inertia" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 0 0.124"/>
      <geometry><cylinder radius="$radius" length="0.172"/></geometry>
    </collision>
    <collision>
      <origin xyz="$camera_forward 0 $mast_middle"/>
      <geometry><cylinder radius="0.02" length="$mast_length"/></geometry>
    </collision>
    <collision>
      <origin xyz="$camera_forward 0 $camera_height"/>
      <geometry><box size="0.066 0.249 0.067"/></geometry>
    </collision>
  </link>

  <link name="left_wheel">
    <inertial>
      <mass value="0.5"/>
      <inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><geometry><sphere radius="$left_radius"/></geometry></collision>
  </link>
  <joint name="left_axle" type="continuous">
    <parent link="body"/>
    <child link="left_wheel"/>
    <origin xyz="0 $half_track $left_radius"/>
    <axis xyz="0 1 0"/>
  </joint>

  <link name="right_wheel">
    <inertial>
      <mass value="0.5"/>
      <inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><geometry><sphere radius="$right_radius"/></geometry></collision>
  </link>
  <joint name="right_axle" type="continuous">
    <parent link="body"/>
    <child link="right_wheel"/>
    <origin xyz="0 -$half_track $right_radius"/>
    <axis xyz="0 1 0"/>
  </joint>

  <link name="front_caster">
    <inertial>
      <mass value="0.1"/>
      <inertia ixx="0.0001" iyy="0.0001" izz="0.0001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><geometry><sphere radius="0.019"/></geometry></collision>
  </link>
  <joint name="front_caster_mount" type="fixed">
    <parent link="body"/>
    <child link="front_caster"/>
    <origin xyz="$caster_x 0 0.019"/>
  </joint>

  <link name="rear_caster">
    <inertial>
      <mass value="0.1"/>
      <inertia ixx="0.0001" iyy="0.0001" izz="0.0001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><geometry><sphere radius="0.019"/></geometry></collision>
  </link>
  <joint name="rear_caster_mount" type="fixed">
    <parent link="body"/>
    <child link="rear_caster"/>
    <origin xyz="-$caster_x 0 0.019"/>
  </joint>
</robot>
