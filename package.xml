<?xml version="1.0"?>
<package format="3">
  <name>prap_gaze</name>
  <version>0.4.0</version>
  <description>Tells a robot where people look: gaze rays, eye contact and objects picked by gaze.</description>
  <maintainer email="maintainers@example.com">prap_gaze maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <build_depend>clang</build_depend>
  <build_depend>libclang-dev</build_depend>

  <depend>action_msgs</depend>
  <depend>builtin_interfaces</depend>
  <depend>diagnostic_msgs</depend>
  <depend>geometry_msgs</depend>
  <!-- It brings the FFmpeg libraries that are used: avformat, avcodec and avfilter. -->
  <depend>libavdevice-dev</depend>
  <depend>libhdf5-dev</depend>
  <depend>libopencv-dev</depend>
  <depend>libsqlite3-dev</depend>
  <depend>rcl</depend>
  <depend>rcl_action</depend>
  <depend>rcl_interfaces</depend>
  <depend>rosgraph_msgs</depend>
  <depend>sensor_msgs</depend>
  <depend>std_msgs</depend>
  <depend>tf2_msgs</depend>
  <depend>unique_identifier_msgs</depend>
  <depend>visualization_msgs</depend>
  <!-- The package builds without these two, and then lacks /humans/faces or gaze/detections. -->
  <depend>hri_msgs</depend>
  <depend>vision_msgs</depend>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>

  <test_depend>ament_cmake_pytest</test_depend>
  <test_depend>ffmpeg</test_depend>
  <test_depend>python3-numpy</test_depend>
  <test_depend>python3-pil</test_depend>
  <test_depend>python3-yaml</test_depend>
  <test_depend>rclpy</test_depend>
  <test_depend>ros2launch</test_depend>
  <test_depend>ros2param</test_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
