cmake_minimum_required(VERSION 3.20)
project(prap_gaze)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(message_dependencies builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(package ${message_dependencies})
  find_package(${package} REQUIRED)
endforeach()

set(interfaces
  msg/AttentionEvent.msg msg/FaceGaze.msg msg/FaceGazeArray.msg msg/Target.msg msg/TargetArray.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_dependencies})

# CMake refuses to export include paths under the source tree, which is where .pixi/ is.
get_target_property(dirs ${PROJECT_NAME}__rosidl_generator_py INTERFACE_INCLUDE_DIRECTORIES)
set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py
  PROPERTY INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${dirs}>")

include(cmake/third_party.cmake)
include(cmake/cargo.cmake)

install(DIRECTORY launch config demo weights DESTINATION share/${PROJECT_NAME})
ament_export_dependencies(rosidl_default_runtime)
ament_package()
