# The face models and their runtime, taken from their makers' wheels and pinned by hash.

set(PRAP_GAZE_DOWNLOADS ${CMAKE_CURRENT_BINARY_DIR}/downloads CACHE PATH
  "Folder for the wheels. Put them there beforehand to build offline")
set(PRAP_GAZE_OPENVINO "" CACHE FILEPATH
  "An installed libopenvino_c.so (2025.1 or later) to use instead of Intel's wheel")

# Unpacks the matching files of a wheel under unpacked/, fetching it first if it is not there.
function(unpack_wheel location sha256)
  get_filename_component(name ${location} NAME)
  set(wheel ${PRAP_GAZE_DOWNLOADS}/${name})
  if(NOT EXISTS ${wheel})
    set(url https://files.pythonhosted.org/packages/${location})
    message(STATUS "Fetching ${name}")
    file(DOWNLOAD ${url} ${wheel}.part STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 180)
    list(POP_FRONT status code)
    if(code)
      message(FATAL_ERROR "Cannot fetch ${url}: ${status}. To build offline, put that file in a "
        "folder and pass -DPRAP_GAZE_DOWNLOADS=<folder>.")
    endif()
    file(RENAME ${wheel}.part ${wheel})
  endif()
  file(SHA256 ${wheel} found)
  if(NOT found STREQUAL sha256)
    message(FATAL_ERROR "${wheel} has SHA-256 ${found}, not ${sha256}. Delete it and build again.")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${unpacked} PATTERNS ${ARGN})
endfunction()

set(unpacked ${CMAKE_CURRENT_BINARY_DIR}/unpacked)

# The models are the same in every wheel of a release, so this one serves all processors.
set(face_models
  mediapipe/modules/face_detection/face_detection_full_range_sparse.tflite
  mediapipe/modules/face_detection/face_detection_short_range.tflite
  mediapipe/modules/face_landmark/face_landmark.tflite
  mediapipe/modules/iris_landmark/iris_landmark.tflite
  mediapipe-0.10.21.dist-info/LICENSE)
unpack_wheel(
  9f/99/5da7ae7f7e25847383bc2fe5a9adc7ce150dd371682f486c0666b407cad7/mediapipe-0.10.21-cp312-cp312-manylinux_2_28_x86_64.whl
  956eb1ebc275c629e61b085b2cab89c3a5b9e93bad1bb107348d98dafb5a4bb5 ${face_models})
list(TRANSFORM face_models PREPEND ${unpacked}/)
install(FILES ${face_models} DESTINATION share/${PROJECT_NAME}/models)

# The executables load lib/prap_gaze/openvino/libopenvino_c.so.
set(runtime ${unpacked}/runtime)
file(REMOVE_RECURSE ${runtime})
file(MAKE_DIRECTORY ${runtime})
if(PRAP_GAZE_OPENVINO)
  file(CREATE_LINK ${PRAP_GAZE_OPENVINO} ${runtime}/libopenvino_c.so SYMBOLIC)
else()
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    set(openvino_wheel
      f3/ff/3a5d14755dd0ff549544f1119981d47d4bf1f26a7dac54f79be0b1c4a283/openvino-2026.5.1-23908-cp312-cp312-manylinux_2_28_x86_64.whl
      e5861b1d6cc8ad199fe47700a5fe30b181d33363c8ad01663ee76f414b558d00)
  elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    set(openvino_wheel
      a0/2a/2d6ae0fd6114f8fb8905858e9ceff7c85f928251be14ec446c2ae9cbdd11/openvino-2026.5.1-23908-cp312-cp312-manylinux_2_35_aarch64.whl
      1361d53a3a0c9f1f4b320c0c009cd68cca50ef78267f5577d6f86da7d396a8c3)
  else()
    message(FATAL_ERROR "No OpenVINO wheel for ${CMAKE_SYSTEM_PROCESSOR}: set PRAP_GAZE_OPENVINO.")
  endif()
  unpack_wheel(${openvino_wheel} openvino/libs/* *.dist-info/licenses/*)
  file(GLOB libraries ${unpacked}/openvino/libs/lib*.so*)
  list(FILTER libraries INCLUDE REGEX
    "/lib(openvino\\.|openvino_c\\.|[^/]*cpu_plugin|[^/]*(lite|ir)_frontend|tbb|hwloc|arm_compute)[^/]*$")
  file(COPY ${libraries} ${unpacked}/openvino-2026.5.1.dist-info/licenses DESTINATION ${runtime})
  file(CREATE_LINK libopenvino_c.so.2651 ${runtime}/libopenvino_c.so SYMBOLIC)
endif()
install(DIRECTORY ${runtime}/ DESTINATION lib/${PROJECT_NAME}/openvino)
