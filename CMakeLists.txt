cmake_minimum_required(VERSION 3.20)
project(prap_gaze)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(message_dependencies builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(package ${message_dependencies})
  find_package(${package} REQUIRED)
endforeach()

# What the node reads and writes beside its own types.
set(node_dependencies action_msgs diagnostic_msgs rcl_interfaces tf2_msgs unique_identifier_msgs
  visualization_msgs)
foreach(package ${node_dependencies})
  find_package(${package} REQUIRED)
endforeach()
foreach(package hri_msgs vision_msgs)
  find_package(${package} QUIET)
  if(${package}_FOUND)
    list(APPEND node_dependencies ${package})
  endif()
endforeach()

file(GLOB interfaces RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_dependencies})

include(cmake/python_includes.cmake)
include(cmake/third_party.cmake)
include(cmake/cargo.cmake)
if(BUILD_TESTING)
  include(cmake/tests.cmake)
endif()

install(DIRECTORY launch config demo weights DESTINATION share/${PROJECT_NAME})
ament_export_dependencies(rosidl_default_runtime)
ament_package()
