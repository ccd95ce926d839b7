# CMake refuses to export include paths under the source tree, which is where .pixi/ is.
get_target_property(dirs ${PROJECT_NAME}__rosidl_generator_py INTERFACE_INCLUDE_DIRECTORIES)
# Only the ROS that ./run installs gives this target any.
if(dirs)
  set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py
    PROPERTY INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${dirs}>")
endif()
