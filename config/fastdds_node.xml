<?xml version="1.0" encoding="UTF-8"?>
<!--
  What gaze_node uses unless FASTRTPS_DEFAULT_PROFILES_FILE is set. Parts of most large images are
  lost on the way, and by default Fast DDS waits 5 ms before it asks for them again.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <data_reader profile_name="prap_gaze_reader" is_default_profile="true">
    <times>
      <heartbeatResponseDelay><sec>0</sec><nanosec>100000</nanosec></heartbeatResponseDelay>
    </times>
  </data_reader>
</profiles>
