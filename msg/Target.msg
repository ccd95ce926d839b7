# An object that can be picked by gaze, or a surface. It is a sphere or a box. Lengths are metres.

# Unique within a TargetArray.
string name
# The object's centre. An empty frame_id stands for the camera's optical frame.
geometry_msgs/PoseStamped pose
# Set radius for a sphere or size for a box, and leave the other zero.
float64 radius
geometry_msgs/Vector3 size
# A box such as a table or a screen. It gets gaze points and hides what is behind it. It is never
# picked, and is no rival of what stands on it.
bool surface
