# Builds and installs the Rust executables against the messages that were just generated.

set(PRAP_GAZE_FEATURES "ros,train" CACHE STRING "Cargo features; 'ros' leaves the trainer out")
set(bin ${CMAKE_CURRENT_BINARY_DIR})

# The node is built separately from the trainer, so that it does not link libtorch.
set(node_features ros)
set(tools prap-gaze)
if(PRAP_GAZE_FEATURES MATCHES train)
  list(APPEND tools prap-gaze-net)
  string(APPEND node_features ,train-crates)
  find_package(HDF5 QUIET COMPONENTS C)
  if(HDF5_FOUND)
    string(APPEND node_features ,hdf5)
  endif()
endif()

# Optimised unless a debug build is asked for by name: colcon sets no build type of its own.
if(CMAKE_BUILD_TYPE STREQUAL "Debug")
  set(cargo_profile dev)
  set(cargo_output ${bin}/target/debug)
else()
  set(cargo_profile release)
  set(cargo_output ${bin}/target/release)
endif()

# r2r finds interfaces only in ament prefixes, so present the build tree as one.
set(stage ${bin}/stage)
file(MAKE_DIRECTORY ${stage})
file(CREATE_LINK ${bin} ${stage}/lib SYMBOLIC)
list(JOIN interfaces "\n" index)
file(WRITE ${stage}/share/ament_index/resource_index/rosidl_interfaces/${PROJECT_NAME} "${index}\n")

# r2r regenerates its bindings only when its environment changes: put a hash of the messages in it.
foreach(file ${interfaces})
  file(SHA1 ${CMAKE_CURRENT_SOURCE_DIR}/${file} sum)
  string(SHA1 definitions "${definitions}${file}${sum}")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${interfaces})
set(idl_filter ${PROJECT_NAME} ${message_dependencies} ${node_dependencies}
  rosgraph_msgs service_msgs defs_${definitions})

set(ament_prefix_path $ENV{AMENT_PREFIX_PATH})
# `./run cargo` calls this too, and so shares its cache with the colcon build.
configure_file(cmake/cargo.sh.in cargo.sh @ONLY
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ WORLD_READ)

set(build ${bin}/cargo.sh build --locked --profile ${cargo_profile} --no-default-features)
list(TRANSFORM tools PREPEND --bin= OUTPUT_VARIABLE tool_options)
add_custom_target(cargo ALL
  COMMAND ${build} --features ${node_features},${PRAP_GAZE_FEATURES} ${tool_options}
  COMMAND ${build} --features ${node_features} --bin=gaze_node --bin=gaze_demo
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} USES_TERMINAL)
add_dependencies(cargo ${PROJECT_NAME}__rosidl_generator_c ${PROJECT_NAME}__rosidl_typesupport_c
  ${PROJECT_NAME}__rosidl_typesupport_introspection_c)

set(executables gaze_node gaze_demo ${tools})
list(TRANSFORM executables PREPEND ${cargo_output}/)
install(PROGRAMS ${executables} DESTINATION lib/${PROJECT_NAME})
