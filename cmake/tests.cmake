# What `colcon test` runs: the tests of the installed node that need nothing but ROS.

find_package(ament_cmake_pytest REQUIRED)
set(node_tests node launch robot conventions faults cameras)
if(vision_msgs_FOUND)
  list(APPEND node_tests planner)
endif()
if(hri_msgs_FOUND)
  list(APPEND node_tests ros4hri)
endif()
foreach(name ${node_tests})
  # The tests publish /tf and /clock, so they keep to this machine and to a domain of their own.
  ament_add_pytest_test(${name} tests/test_${name}.py TIMEOUT 900
    ENV PRAP_GAZE_PREFIX=${CMAKE_INSTALL_PREFIX} ROS_DOMAIN_ID=97 ROS_LOCALHOST_ONLY=1
      ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_STATIC_PEERS= ROS_DISCOVERY_SERVER=)
endforeach()
