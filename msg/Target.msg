# An object that can be picked by gaze: a sphere or a box. Lengths are metres.

# Unique within a TargetArray.
string name
# The object's centre. An empty frame_id stands for the camera's optical frame.
geometry_msgs/PoseStamped pose
# Set radius for a sphere or size for a box, and leave the other zero.
float64 radius
geometry_msgs/Vector3 size
