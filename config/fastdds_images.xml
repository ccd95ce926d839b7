<?xml version="1.0" encoding="UTF-8"?>
<!--
  For the camera driver: FASTRTPS_DEFAULT_PROFILES_FILE=<this file>. Fast DDS's own shared memory
  holds 512 kB, so the rest of a larger image is lost and sent again 10 ms later.

  Add no UDP transport here: on Humble it would undo ROS_LOCALHOST_ONLY=1.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="images" is_default_profile="true">
    <rtps>
      <!-- Used when ROS keeps to localhost, which turns the built-in transports off. -->
      <userTransports>
        <transport_id>large_memory</transport_id>
      </userTransports>
      <!-- The built-in shared memory is twice this size. -->
      <sendSocketBufferSize>33554432</sendSocketBufferSize>
    </rtps>
  </participant>
</profiles>
